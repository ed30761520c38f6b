Description: Three functions and a table. One is behind an HTTP API, one reads a queue, and an hourly one fills it.
Transform: AWS::LanguageExtensions
Parameters:
  Version: { Type: String, Default: first }
Mappings:
  Functions:
    Web: { Action: dynamodb:PutItem }
    Reader: { Action: sqs:ReceiveMessage }
    Clock: { Action: sqs:SendMessage }
Resources:
  Table:
    Type: AWS::DynamoDB::Table
    Properties:
      BillingMode: PAY_PER_REQUEST
      KeySchema: [{ AttributeName: id, KeyType: HASH }]
      AttributeDefinitions: [{ AttributeName: id, AttributeType: S }]
  Queue: { Type: AWS::SQS::Queue }
  Topic: { Type: AWS::SNS::Topic }
  QueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref Queue]
      PolicyDocument:
        Statement:
          - { Effect: Allow, Principal: { Service: sns.amazonaws.com }, Action: sqs:SendMessage, Resource: !GetAtt Queue.Arn }
  Subscription:
    Type: AWS::SNS::Subscription
    DependsOn: QueuePolicy
    Properties: { TopicArn: !Ref Topic, Protocol: sqs, Endpoint: !GetAtt Queue.Arn }

  Fn::ForEach::Functions:
    - Name
    - [Web, Reader, Clock]
    - ${Name}Role:
        Type: AWS::IAM::Role
        Properties:
          AssumeRolePolicyDocument:
            Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      ${Name}Policy:
        Type: AWS::IAM::Policy
        Properties:
          PolicyName: own
          Roles: [{ Ref: !Sub "${Name}Role" }]
          PolicyDocument:
            Statement:
              - Effect: Allow
                Action: !FindInMap [Functions, !Ref Name, Action]
                Resource: [!GetAtt Table.Arn, !GetAtt Queue.Arn]
      ${Name}:
        Type: AWS::Lambda::Function
        DependsOn: !Sub ${Name}Policy
        Properties:
          Role: { Fn::GetAtt: [!Sub "${Name}Role", Arn] }
          Runtime: python3.13
          Handler: index.handler
          Environment: { Variables: { TABLE: !Ref Table } }
          Code: { ZipFile: !Sub "def handler(event, context): return '${Version}'" }

  Mapping:
    Type: AWS::Lambda::EventSourceMapping
    Properties: { FunctionName: !Ref Reader, EventSourceArn: !GetAtt Queue.Arn }
  Rule:
    Type: AWS::Events::Rule
    Properties:
      ScheduleExpression: rate(1 hour)
      Targets: [{ Id: clock, Arn: !GetAtt Clock.Arn }]
  RulePermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref Clock
      Action: lambda:InvokeFunction
      Principal: events.amazonaws.com
      SourceArn: !GetAtt Rule.Arn
  Api:
    Type: AWS::ApiGatewayV2::Api
    Properties: { Name: bench, ProtocolType: HTTP }
  Stage:
    Type: AWS::ApiGatewayV2::Stage
    Properties: { ApiId: !Ref Api, StageName: $default, AutoDeploy: true }
  Integration:
    Type: AWS::ApiGatewayV2::Integration
    Properties: { ApiId: !Ref Api, IntegrationType: AWS_PROXY, IntegrationUri: !GetAtt Web.Arn }
  Route:
    Type: AWS::ApiGatewayV2::Route
    Properties: { ApiId: !Ref Api, RouteKey: $default, Target: !Sub "integrations/${Integration}" }
  ApiPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref Web
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:aws:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*
