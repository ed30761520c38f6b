AWSTemplateFormatVersion: "2010-09-09"
Description: A load balancer in the VPC that network.yaml exports. Deploy that first, as the stack "network".

Parameters:
  NetworkStack:
    Type: String
    Default: network

Resources:
  Web:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: HTTP from anywhere
      VpcId:
        Fn::ImportValue: !Sub ${NetworkStack}-VpcId
      SecurityGroupIngress:
        - { IpProtocol: tcp, FromPort: 80, ToPort: 80, CidrIp: 0.0.0.0/0 }

  Balancer:
    Type: AWS::ElasticLoadBalancingV2::LoadBalancer
    Properties:
      SecurityGroups: [!Ref Web]
      Subnets: !Split
        - ","
        - Fn::ImportValue: !Sub ${NetworkStack}-SubnetIds

  Listener:
    Type: AWS::ElasticLoadBalancingV2::Listener
    Properties:
      LoadBalancerArn: !Ref Balancer
      Port: 80
      Protocol: HTTP
      DefaultActions:
        - Type: fixed-response
          FixedResponseConfig:
            StatusCode: "200"
            ContentType: text/plain
            MessageBody: Open for business

Outputs:
  Url:
    Value: !Sub http://${Balancer.DNSName}/
