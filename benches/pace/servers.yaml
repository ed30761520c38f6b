Description: Three instances with a role, in a public subnet. One has an Elastic IP.
Transform: AWS::LanguageExtensions
Resources:
  Vpc: { Type: AWS::EC2::VPC, Properties: { CidrBlock: 10.1.0.0/16 } }
  Subnet: { Type: AWS::EC2::Subnet, Properties: { VpcId: !Ref Vpc, CidrBlock: 10.1.0.0/24 } }
  Firewall: { Type: AWS::EC2::SecurityGroup, Properties: { VpcId: !Ref Vpc, GroupDescription: servers } }
  Gateway: { Type: AWS::EC2::InternetGateway }
  Attachment: { Type: AWS::EC2::VPCGatewayAttachment, Properties: { VpcId: !Ref Vpc, InternetGatewayId: !Ref Gateway } }
  Routes: { Type: AWS::EC2::RouteTable, Properties: { VpcId: !Ref Vpc } }
  Association:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Properties: { RouteTableId: !Ref Routes, SubnetId: !Ref Subnet }
  ToInternet:
    Type: AWS::EC2::Route
    DependsOn: Attachment
    Properties: { RouteTableId: !Ref Routes, DestinationCidrBlock: 0.0.0.0/0, GatewayId: !Ref Gateway }
  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Statement: [{ Effect: Allow, Principal: { Service: ec2.amazonaws.com }, Action: sts:AssumeRole }]
  Profile: { Type: AWS::IAM::InstanceProfile, Properties: { Roles: [!Ref Role] } }
  Fn::ForEach::Servers:
    - Copy
    - [A, B, C]
    - Server${Copy}:
        Type: AWS::EC2::Instance
        DependsOn: Role
        Properties:
          ImageId: ami-0abcdef1234567890
          InstanceType: t4g.nano
          SubnetId: !Ref Subnet
          SecurityGroupIds: [!GetAtt Firewall.GroupId]
          IamInstanceProfile: !Ref Profile
  Address: { Type: AWS::EC2::EIP, Properties: { InstanceId: !Ref ServerA } }
