Description: Secrets from both sources, a value derived from one, and an attribute that echoes it.

Parameters:
  Password:
    Type: String
    NoEcho: true
  SecretName:
    Type: String

Resources:
  Login:
    Type: AWS::SSM::Parameter
    Properties:
      Name: !Sub /${AWS::StackName}/login
      Type: String
      Value: !Sub admin:${Password}
  Echo:
    Type: AWS::SSM::Parameter
    Properties:
      Name: !Sub /${AWS::StackName}/echo
      Type: String
      Value: !GetAtt Login.Value
  Token:
    Type: AWS::SSM::Parameter
    Properties:
      Name: !Sub /${AWS::StackName}/token
      Type: String
      Value: !Sub "{{resolve:secretsmanager:${SecretName}}}"

Outputs:
  Login:
    Value: !GetAtt Login.Value
