//! Local code, folders and `samconfig.toml`, none of which needs Python.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use crate::sandbox::{BAD_INPUT, DIFFERENCES, Sandbox};

const LAYER: &str = "
Parameters: {Note: {Type: String, Default: none}}
Resources:
  Code: {Type: AWS::Lambda::LayerVersion, Properties: {Content: .}}
Outputs:
  Where: {Value: !Sub '${AWS::StackName} ${AWS::Region} ${Note}'}";

fn project() -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("template.yaml", LAYER);
    sandbox.write("lib.py", "one");
    sandbox
}

fn objects(sandbox: &Sandbox) -> Vec<Vec<u8>> {
    let files = sandbox.path(".cloudlane/cloud/objects").read_dir().into_iter().flatten();
    files.map(|file| fs::read(file.unwrap().path()).unwrap()).collect()
}

#[test]
fn a_folder_that_holds_the_local_cloud_still_settles() {
    let sandbox = project();
    sandbox.ok("plan --stack app");
    assert!(objects(&sandbox).is_empty());
    sandbox.ok("deploy --stack app --yes");
    sandbox.ok("plan --stack app --check");
    sandbox.write("lib.py", "two");
    sandbox.run("plan --stack app --check", DIFFERENCES);
}

#[test]
fn a_saved_plan_uploads_the_code_that_it_saw_in_parts_if_it_is_large() {
    let (sandbox, mut jar) = (project(), vec![0; 9 << 20]);
    fastrand::fill(&mut jar);
    fs::write(sandbox.path("app.jar"), &jar).unwrap();
    sandbox.edit("template.yaml", "Content: .", "Content: app.jar");
    sandbox.ok("plan --stack app --out saved.plan");
    sandbox.write("app.jar", "changed");
    sandbox.ok("deploy --plan saved.plan");
    assert!(objects(&sandbox) == [jar]);
}

#[test]
fn samconfig_gives_a_folder_its_settings_and_flags_win() {
    let sandbox = project();
    let config = "[default.deploy.parameters]\nstack_name = 'shop'\nparameter_overrides = 'Note=\"a b\" Other=1'\n\
        [prod.global.parameters]\nstack_name = 'live'\nregion = 'eu-west-1'\ns3_bucket = 'builds'\ns3_prefix = 'live'";
    sandbox.write("samconfig.toml", config);
    sandbox.ok("plan").says("shop us-east-1 a b");
    sandbox.ok("plan --env prod").says("live eu-west-1 none").says("\"builds\"").says("\"live/");
    sandbox.ok("plan --env prod --stack mine --region us-west-2 -p Note=c").says("mine us-west-2 c");
    sandbox.ok("plan template.yaml --stack mine").says("mine us-east-1 none");
    sandbox.run("plan --env prdo", BAD_INPUT).says("did you mean prod?");
    sandbox.ok("deploy --env prod --yes");
    sandbox.ok("destroy --env prod --yes").says("live");
    sandbox.run("outputs --stack live --region eu-west-1", BAD_INPUT);
}

#[test]
fn a_build_that_is_missing_or_stale_is_a_warning() {
    let sandbox = project();
    sandbox.write("requirements.txt", "requests");
    sandbox.ok("validate").says("has a requirements.txt and nothing that was built from it");
    fs::create_dir_all(sandbox.path(".aws-sam/build")).unwrap();
    sandbox.write(".aws-sam/build/template.yaml", LAYER);
    sandbox.write(".aws-sam/build/requirements.txt", "requests");
    sandbox.ok("validate").says("0 warnings");
    let edited = File::options().write(true).open(sandbox.path("lib.py")).unwrap();
    edited.set_modified(SystemTime::now() + Duration::from_secs(5)).unwrap();
    sandbox.ok("validate").says("lib.py has changed since `sam build` ran");
}

#[test]
fn a_custom_resource_gives_a_list_where_one_is_read() {
    let sandbox = Sandbox::with(&[]);
    let template = "
Resources:
  Look: {Type: Custom::Look, Properties: {ServiceToken: 'arn:aws:lambda:us-east-1:123456789012:function:look'}}
  Group: {Type: AWS::RDS::DBSubnetGroup, Properties: {DBSubnetGroupDescription: x, SubnetIds: !GetAtt Look.Subnets}}
Outputs:
  Fifth: {Value: !Select [4, !GetAtt Look.Ips]}
  All: {Value: !Join [+, !GetAtt Look.Ips]}";
    sandbox.write("template.yaml", template);
    sandbox.ok("deploy --stack app --yes").says("Look-Ips.4").says("Look-Ips.0+simulated-Look-Ips.1");
    sandbox.ok("plan --stack app --check");
}
