# One of each type that --fast serves, with as many of its properties as can go together.
Parameters:
  Version: {Type: String, Default: one}

Resources:
  Role:
    Type: AWS::IAM::Role
    Properties:
      RoleName: !Ref AWS::StackName
      Path: /integ/
      Description: Runs the worker
      MaxSessionDuration: 7200
      PermissionsBoundary: arn:aws:iam::aws:policy/ReadOnlyAccess
      AssumeRolePolicyDocument:
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: ["arn:aws:iam::aws:policy/service-role/AWSLambdaBasicExecutionRole"]
      Policies:
        - PolicyName: own
          PolicyDocument: {Statement: [{Effect: Allow, Action: "s3:GetObject", Resource: "*"}]}
      Tags: [{Key: team, Value: web}]
  Policy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: work
      Roles: [!Ref Role]
      PolicyDocument: {Statement: [{Sid: !Ref Version, Effect: Allow, Action: "dynamodb:GetItem", Resource: !GetAtt Orders.Arn}]}
  Shared:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Reads files
      Path: /integ/
      Roles: [!Ref Role]
      PolicyDocument: {Version: "2012-10-17", Statement: [{Effect: Allow, Action: "s3:ListBucket", Resource: !GetAtt Files.Arn}]}
  Profile:
    Type: AWS::IAM::InstanceProfile
    Properties: {Path: /integ/, Roles: [!Ref Role]}
  Failures:
    Type: AWS::SQS::Queue
    Properties:
      FifoQueue: true
      RedriveAllowPolicy: {redrivePermission: allowAll}
      SqsManagedSseEnabled: true
  Jobs:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}.fifo
      FifoQueue: true
      ContentBasedDeduplication: true
      DeduplicationScope: messageGroup
      FifoThroughputLimit: perMessageGroupId
      DelaySeconds: 5
      KmsMasterKeyId: alias/aws/sqs
      KmsDataKeyReusePeriodSeconds: 600
      MaximumMessageSize: 2048
      MessageRetentionPeriod: 600
      ReceiveMessageWaitTimeSeconds: 20
      VisibilityTimeout: 60
      RedrivePolicy: {deadLetterTargetArn: !GetAtt Failures.Arn, maxReceiveCount: 3}
      Tags: [{Key: team, Value: web}]
  JobsPolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref Jobs]
      PolicyDocument:
        Statement: [{Effect: Allow, Action: "sqs:SendMessage", Principal: {Service: events.amazonaws.com}, Resource: "*"}]
  News:
    Type: AWS::SNS::Topic
    Properties:
      TopicName: !Sub ${AWS::StackName}.fifo
      FifoTopic: true
      ContentBasedDeduplication: true
      FifoThroughputScope: Topic
      DisplayName: News
      KmsMasterKeyId: alias/aws/sns
      SignatureVersion: "2"
      TracingConfig: Active
      Tags: [{Key: team, Value: web}]
  NewsPolicy:
    Type: AWS::SNS::TopicPolicy
    Properties:
      Topics: [!Ref News]
      PolicyDocument:
        Statement: [{Effect: Allow, Action: "sns:Publish", Principal: {Service: events.amazonaws.com}, Resource: !Ref News}]
  Ordered:
    Type: AWS::Events::Rule
    Properties:
      Name: !Ref AWS::StackName
      Description: Queues each order
      EventPattern: {source: [shop]}
      State: ENABLED
      Tags: [{Key: team, Value: web}]
      Targets:
        - Id: jobs
          Arn: !GetAtt Jobs.Arn
          SqsParameters: {MessageGroupId: orders}
          InputTransformer: {InputPathsMap: {id: $.id}, InputTemplate: <id>}
          RetryPolicy: {MaximumEventAgeInSeconds: 60, MaximumRetryAttempts: 2}
          DeadLetterConfig: {Arn: !GetAtt Failures.Arn}
  Logs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /${AWS::StackName}
      LogGroupClass: STANDARD
      RetentionInDays: 7
      Tags: [{Key: team, Value: web}]
  Files:
    Type: AWS::S3::Bucket
    Properties:
      VersioningConfiguration: {Status: Enabled}
      PublicAccessBlockConfiguration: {BlockPublicAcls: true}
      BucketEncryption:
        ServerSideEncryptionConfiguration: [{ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}}]
  Orders:
    Type: AWS::DynamoDB::Table
    Properties:
      TableName: !Ref AWS::StackName
      TableClass: STANDARD
      BillingMode: PROVISIONED
      ProvisionedThroughput: {ReadCapacityUnits: 1, WriteCapacityUnits: 1}
      DeletionProtectionEnabled: false
      AttributeDefinitions:
        - {AttributeName: id, AttributeType: S}
        - {AttributeName: day, AttributeType: S}
        - {AttributeName: shop, AttributeType: S}
      KeySchema: [{AttributeName: id, KeyType: HASH}, {AttributeName: day, KeyType: RANGE}]
      GlobalSecondaryIndexes:
        - IndexName: by-shop
          KeySchema: [{AttributeName: shop, KeyType: HASH}]
          Projection: {ProjectionType: INCLUDE, NonKeyAttributes: [total]}
          ProvisionedThroughput: {ReadCapacityUnits: 1, WriteCapacityUnits: 1}
      LocalSecondaryIndexes:
        - IndexName: by-id-and-shop
          KeySchema: [{AttributeName: id, KeyType: HASH}, {AttributeName: shop, KeyType: RANGE}]
          Projection: {ProjectionType: KEYS_ONLY}
      SSESpecification: {SSEEnabled: true, SSEType: KMS}
      StreamSpecification: {StreamViewType: KEYS_ONLY}
      TimeToLiveSpecification: {AttributeName: until, Enabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true, RecoveryPeriodInDays: 7}
      Tags: [{Key: team, Value: web}]
  Worker:
    Type: AWS::Lambda::Function
    Properties:
      Role: !GetAtt Role.Arn
      Runtime: python3.12
      Architectures: [arm64]
      Handler: index.handler
      Code:
        ZipFile: !Sub "def handler(event, context): return '${Version}'"

Outputs:
  Worker: {Value: !Ref Worker}
