//! Rough times to create the types that are known to be slow. These are estimates, not
//! measurements: they only decide which operation goes first when calls are scarce.

pub const USUAL_SECONDS: u64 = 5;

pub const SECONDS: &[(&str, u64)] = &[
    // Fleets of servers that the service must start and configure.
    ("AmazonMQ::Broker", 900),
    ("DAX::Cluster", 600),
    ("DirectoryService::MicrosoftAD", 1800),
    ("DirectoryService::SimpleAD", 420),
    ("DMS::ReplicationInstance", 600),
    ("DocDB::DBCluster", 90),
    ("DocDB::DBInstance", 420),
    ("EKS::Cluster", 600),
    ("EKS::FargateProfile", 150),
    ("EKS::Nodegroup", 180),
    ("ElastiCache::CacheCluster", 360),
    ("ElastiCache::ReplicationGroup", 600),
    ("ElastiCache::ServerlessCache", 180),
    ("ElasticBeanstalk::Environment", 240),
    ("Elasticsearch::Domain", 900),
    ("EMR::Cluster", 480),
    ("MemoryDB::Cluster", 900),
    ("MSK::Cluster", 1800),
    ("MWAA::Environment", 1500),
    ("Neptune::DBCluster", 90),
    ("Neptune::DBInstance", 480),
    ("OpenSearchService::Domain", 900),
    ("RDS::DBCluster", 120),
    ("RDS::DBInstance", 420),
    ("RDS::DBProxy", 240),
    ("Redshift::Cluster", 300),
    ("SageMaker::Endpoint", 300),
    // Compute that must pass health checks.
    ("AppRunner::Service", 240),
    ("AutoScaling::AutoScalingGroup", 60),
    ("EC2::Instance", 40),
    ("ECS::Service", 90),
    // Network plumbing.
    ("EC2::NatGateway", 100),
    ("EC2::TransitGateway", 120),
    ("EC2::TransitGatewayAttachment", 90),
    ("EC2::VPCEndpoint", 60),
    ("EC2::VPNConnection", 300),
    ("EFS::MountTarget", 90),
    ("ElasticLoadBalancingV2::LoadBalancer", 150),
    ("NetworkFirewall::Firewall", 360),
    // Changes that must spread around the world.
    ("CertificateManager::Certificate", 150),
    ("CloudFront::Distribution", 240),
    ("IAM::InstanceProfile", 130),
    ("IAM::Role", 18),
    ("Route53::HostedZone", 45),
    ("Route53::RecordSet", 35),
];
