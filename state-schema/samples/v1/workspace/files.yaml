Resources:
  First: {Type: AWS::S3::Bucket}
  Second: {Type: AWS::S3::Bucket, DependsOn: First}
  Third: {Type: AWS::S3::Bucket, DependsOn: Second}
