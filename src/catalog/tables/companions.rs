//! Custom resources whose Delete destroys the contents of another resource.

/// CDK's, for `autoDeleteObjects` and `autoDeleteImages`.
pub const EMPTIERS: &[&str] = &["Custom::ECRAutoDeleteImages", "Custom::S3AutoDeleteObjects"];
