AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: A function behind an API keeps notes in a table.

Parameters:
  Stage:
    Type: String
    AllowedValues: [dev, prod]

Globals:
  Function:
    Runtime: python3.13
    Timeout: 10

Resources:
  Notes:
    Type: AWS::Serverless::SimpleTable

  Save:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: src
      Handler: notes.save
      AutoPublishAlias: !Ref Stage
      Environment:
        Variables:
          TABLE: !Ref Notes
      Policies:
        - DynamoDBWritePolicy:
            TableName: !Ref Notes
      Events:
        Put:
          Type: Api
          Properties:
            Path: /notes/{id}
            Method: put
            Auth:
              Authorizer: AWS_IAM

Outputs:
  Url:
    Value: !Sub https://${ServerlessRestApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}/Prod/notes
