//! Orders of deletion that services enforce and templates need not state.

/// A type, and the full names of the types that must go before it.
pub const DELETED_AFTER: &[(&str, &[&str])] = &[
    // A function's network interfaces hold on to these until the function is gone.
    ("EC2::Subnet", &["AWS::Lambda::Function"]),
    ("EC2::SecurityGroup", &["AWS::Lambda::Function"]),
    // A gateway cannot be detached while anything in the VPC has a public address.
    (
        "EC2::VPCGatewayAttachment",
        &[
            "AWS::AutoScaling::AutoScalingGroup",
            "AWS::EC2::EIPAssociation",
            "AWS::EC2::Instance",
            "AWS::EC2::NatGateway",
            "AWS::ECS::Service",
            "AWS::ElasticLoadBalancing::LoadBalancer",
            "AWS::ElasticLoadBalancingV2::LoadBalancer",
        ],
    ),
    // An alarm rule names its alarms in plain text, and CloudWatch keeps those that are named.
    ("CloudWatch::Alarm", &["AWS::CloudWatch::CompositeAlarm"]),
    // A bus with rules cannot be deleted, and rules often spell out the bus's name.
    ("Events::EventBus", &["AWS::Events::Rule"]),
    // A capacity provider cannot leave a cluster while a service runs on it.
    ("ECS::ClusterCapacityProviderAssociations", &["AWS::ECS::Service"]),
];

/// Types that cannot be deleted while another resource uses them.
pub const HELD_BY_READERS: &[&str] =
    &["EC2::SecurityGroup", "EC2::Subnet", "EC2::VPC", "ElasticLoadBalancingV2::TargetGroup"];
