Description: A VPC for one stage, exported under the stage's name.

Parameters:
  Stage:
    Type: String
  Block:
    Type: String

Resources:
  Vpc:
    Type: AWS::EC2::VPC
    Properties:
      CidrBlock: !Ref Block

Outputs:
  VpcId:
    Value: !Ref Vpc
    Export:
      Name: !Sub ${Stage}-vpc
