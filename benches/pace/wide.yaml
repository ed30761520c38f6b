Description: 48 resources of six types, none of which reads another.
Transform: AWS::LanguageExtensions
Resources:
  Fn::ForEach::Copies:
    - Copy
    - [A, B, C, D, E, F, G, H]
    - Bucket${Copy}: { Type: AWS::S3::Bucket }
      Queue${Copy}: { Type: AWS::SQS::Queue }
      Topic${Copy}: { Type: AWS::SNS::Topic }
      Logs${Copy}: { Type: AWS::Logs::LogGroup, Properties: { RetentionInDays: 14 } }
      Parameter${Copy}: { Type: AWS::SSM::Parameter, Properties: { Type: String, Value: !Ref Copy } }
      Table${Copy}:
        Type: AWS::DynamoDB::Table
        Properties:
          BillingMode: PAY_PER_REQUEST
          KeySchema: [{ AttributeName: id, KeyType: HASH }]
          AttributeDefinitions: [{ AttributeName: id, AttributeType: S }]
