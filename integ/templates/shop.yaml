Description: A bucket that holds data, a setting, and a reader of each.

Parameters:
  Greeting:
    Type: String
    Default: hello
  SettingName:
    Description: A new one replaces the setting.
    Type: String
    Default: greeting
  BucketSuffix:
    Description: A new one replaces the bucket.
    Type: String
    Default: files

Resources:
  Files:
    Type: AWS::S3::Bucket
    Properties:
      BucketName: !Sub ${AWS::StackName}-${BucketSuffix}
  FilesPointer:
    Type: AWS::SSM::Parameter
    Properties:
      Name: !Sub /${AWS::StackName}/files-pointer
      Type: String
      Value: !Sub s3://${Files}
  Setting:
    Type: AWS::SSM::Parameter
    Properties:
      Name: !Sub /${AWS::StackName}/${SettingName}
      Type: String
      Value: !Ref Greeting
  SettingPointer:
    Type: AWS::SSM::Parameter
    Properties:
      Name: !Sub /${AWS::StackName}/setting-pointer
      Type: String
      Value: !Ref Setting

Outputs:
  Bucket:
    Value: !Ref Files
  Greeting:
    Value: !GetAtt Setting.Value
