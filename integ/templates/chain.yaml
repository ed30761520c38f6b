Description: Each link waits for the one before, so a deploy can be caught in the middle.

Resources:
  Link1:
    Type: AWS::SSM::Parameter
    Properties:
      Name: !Sub /${AWS::StackName}/link-1
      Type: String
      Value: start
  Link2:
    Type: AWS::SSM::Parameter
    Properties:
      Name: !Sub /${AWS::StackName}/link-2
      Type: String
      Value: !Ref Link1
  Link3:
    Type: AWS::SSM::Parameter
    Properties:
      Name: !Sub /${AWS::StackName}/link-3
      Type: String
      Value: !Ref Link2
  Link4:
    Type: AWS::SSM::Parameter
    Properties:
      Name: !Sub /${AWS::StackName}/link-4
      Type: String
      Value: !Ref Link3
  Link5:
    Type: AWS::SSM::Parameter
    Properties:
      Name: !Sub /${AWS::StackName}/link-5
      Type: String
      Value: !Ref Link4
  Link6:
    Type: AWS::SSM::Parameter
    Properties:
      Name: !Sub /${AWS::StackName}/link-6
      Type: String
      Value: !Ref Link5
