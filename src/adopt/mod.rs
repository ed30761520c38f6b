//! Reading a CloudFormation stack.
