Description: A security group in the stage's VPC, and a log group.

Parameters:
  Stage:
    Type: String
  RetentionDays:
    Type: Number
    Default: 7

Resources:
  Web:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: !Sub Web servers of ${Stage}
      VpcId:
        Fn::ImportValue: !Sub ${Stage}-vpc

  Logs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref RetentionDays

Outputs:
  VpcId:
    Value: !GetAtt Web.VpcId
  RetentionDays:
    Value: !Ref RetentionDays
