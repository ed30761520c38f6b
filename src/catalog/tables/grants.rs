//! Properties that grant access, and that are empty unless somebody sets them.
//!
//! They are checked for drift even where the template is silent. A policy that another type of
//! resource can set is listed only if [`super::siblings`] accounts for that type.

pub const GRANTS: &[(&str, &[&str])] = &[
    ("ApiGateway::RestApi", &["Policy"]),
    ("Backup::BackupVault", &["AccessPolicy"]),
    ("CodeArtifact::Domain", &["PermissionsPolicyDocument"]),
    ("CodeArtifact::Repository", &["PermissionsPolicyDocument"]),
    ("DynamoDB::Table", &["ResourcePolicy"]),
    ("EC2::SecurityGroup", &["SecurityGroupIngress"]),
    ("ECR::PublicRepository", &["RepositoryPolicyText"]),
    ("ECR::Repository", &["RepositoryPolicyText"]),
    ("EFS::FileSystem", &["FileSystemPolicy"]),
    ("IAM::Group", &["ManagedPolicyArns", "Policies"]),
    ("IAM::ManagedPolicy", &["Groups", "Roles", "Users"]),
    ("IAM::Role", &["ManagedPolicyArns", "Policies"]),
    ("IAM::User", &["Groups", "ManagedPolicyArns", "Policies"]),
];
