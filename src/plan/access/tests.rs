use crate::plan::testing::change;

fn widened(before: &str, after: &str) -> String {
    let plan = crate::plan::plan(&change(before, after)).unwrap();
    plan.stacks[0].changes.iter().flat_map(|change| change.widens.clone()).collect::<Vec<_>>().join("; ")
}

fn policy(statements: &str) -> String {
    format!("P: {{Type: AWS::IAM::ManagedPolicy, Properties: {{PolicyDocument: {{Statement: [{statements}]}}}}}}")
}

#[test]
fn a_statement_widens_access_unless_an_earlier_one_covers_it() {
    let allow = |rest: &str| format!("{{Effect: Allow, {rest}}}");
    let deny = |rest: &str| format!("{{Effect: Deny, {rest}}}");
    let get = "Action: s3:GetObject, Resource: a";
    let from = |networks: &str| format!("{get}, Condition: {{IpAddress: {{aws:SourceIp: [{networks}]}}}}");
    let cases = [
        (allow("Action: 's3:*', Resource: '*'"), allow("Action: S3:getObject, Resource: a"), ""),
        (allow(get), allow("Action: [s3:GetObject, 'iam:*'], Resource: a"), "allows iam:* on a"),
        (allow(get), allow("Action: s3:GetObject, Resource: [a, b]"), "allows s3:GetObject on b"),
        (allow(get) + "," + &allow("Action: x, Resource: a"), allow("Action: [x, s3:GetObject], Resource: a"), ""),
        (allow(&from("n, m")), allow(&from("n")), ""),
        (allow(&from("n")), allow(&from("n, m")), "allows s3:GetObject on a, under a condition"),
        (allow(&from("n")), allow(get), "allows s3:GetObject on a"),
        (allow(get), allow(&from("n")), ""),
        (allow("NotAction: [x, y], Resource: a"), allow("NotAction: x, Resource: a"), "allows all but x on a"),
        (allow("NotAction: x, Resource: a"), allow("NotAction: [x, y], Resource: a"), ""),
        (allow("Action: x, Principal: {AWS: a}"), allow("Action: x, Principal: {AWS: [a, b]}"), "allows x to b"),
        (deny("Action: [x, y], Resource: a"), deny("Action: x, Resource: a"), "no longer denies y on a"),
        (deny(get), deny("Action: '*', Resource: '*'"), ""),
        (deny(get), deny(&from("n")), "no longer denies s3:GetObject on a"),
    ];
    for (before, after, expected) in cases {
        assert_eq!(widened(&policy(&before), &policy(&after)), expected, "{before} to {after}");
    }
    assert_eq!(widened(&policy(&deny(get)), "T: {Type: AWS::SNS::Topic}"), "no longer denies s3:GetObject on a");
}

#[test]
fn attachments_boundaries_and_permissions_count() {
    let user = |rest: &str| format!("U: {{Type: AWS::IAM::User, Properties: {{{rest}}}}}");
    assert_eq!(widened(&user("Groups: [a]"), &user("Groups: [b, a]")), "joins group b");
    assert_eq!(widened(&user("ManagedPolicyArns: [a, b]"), &user("ManagedPolicyArns: [a]")), "");
    assert_eq!(widened(&user("PermissionsBoundary: a"), &user("")), "drops the permissions boundary a");
    let permission = |rest: &str| {
        format!("P: {{Type: AWS::Lambda::Permission, Properties: {{Action: x, FunctionName: f, Principal: s3{rest}}}}}")
    };
    assert_eq!(widened(&permission(", SourceArn: a"), &permission("")), "allows x to s3 for f");
    assert_eq!(widened(&permission(""), &permission(", SourceArn: a")), "");
}

#[test]
fn a_grant_that_follows_a_replaced_resource_is_no_wider() {
    let stack = |name: &str| {
        let grant = policy("{Effect: Allow, Action: x, Resource: !Ref T}");
        format!("T: {{Type: AWS::SNS::Topic, Properties: {{TopicName: {name}}}}}, {grant}")
    };
    assert_eq!(widened(&stack("a"), &stack("b")), "");
}

#[test]
fn a_rule_widens_access_unless_its_ports_and_addresses_were_open() {
    let group = |protocol: &str, from: u16, to: u16, block: &str| {
        let rule = format!("{{IpProtocol: '{protocol}', FromPort: {from}, ToPort: {to}, CidrIp: {block}}}");
        format!(
            "G: {{Type: AWS::EC2::SecurityGroup, Properties: {{GroupDescription: g, SecurityGroupIngress: [{rule}]}}}}"
        )
    };
    let before = group("tcp", 80, 90, "10.0.0.0/8");
    assert_eq!(widened(&before, &group("6", 81, 81, "10.1.0.0/16")), "");
    assert_eq!(widened(&before, &group("tcp", 80, 91, "10.0.0.0/8")), "opens tcp 80-91 from 10.0.0.0/8");
    assert_eq!(widened(&before, &group("tcp", 80, 80, "0.0.0.0/0")), "opens tcp 80 from 0.0.0.0/0");
    assert_eq!(widened(&before, &group("-1", 80, 90, "10.0.0.0/8")), "opens all traffic from 10.0.0.0/8");
}
