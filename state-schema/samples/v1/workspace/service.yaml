Parameters:
  Note: {Type: String, Default: first}
Resources:
  Web: {Type: AWS::EC2::SecurityGroup, Properties: {GroupDescription: web, VpcId: !ImportValue vpc}}
  News: {Type: AWS::SNS::Topic, Properties: {DisplayName: !Ref Note}}
  Thing: {Type: Custom::Thing, Properties: {ServiceToken: !Ref News}}
