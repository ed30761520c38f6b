//! The properties that may name a local path, and how each names an object instead.

use crate::assets::Packing;
use crate::template::{Entry, Node};

pub const SAM_FUNCTION: &str = "AWS::Serverless::Function";

pub struct Site {
    /// Without `AWS::`.
    type_name: &'static str,
    /// Below `Properties`, with `/` between the keys and `*` for any key.
    path: &'static str,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// What Lambda runs. It is zipped, and must be in the function's region.
    Code(Form),
    Data(Packing, Form),
    Image,
    /// The compiler reads it, so it is not uploaded.
    Template,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// `s3://bucket/key`
    Uri,
    Https,
    /// A map with these keys for the bucket and the object.
    Map(&'static str, &'static str),
}

const S3_KEYS: Form = Form::Map("S3Bucket", "S3Key");
const FILE: Kind = Kind::Data(Packing::AnyFile, Form::Uri);
const FILE_AS_MAP: Kind = Kind::Data(Packing::AnyFile, Form::Map("Bucket", "Key"));

const fn site(type_name: &'static str, path: &'static str, kind: Kind) -> Site {
    Site { type_name, path, kind }
}

/// Those of `aws cloudformation package` and `sam package`.
const SITES: &[Site] = &[
    site("ApiGateway::RestApi", "BodyS3Location", FILE_AS_MAP),
    site("ApiGatewayV2::Api", "BodyS3Location", FILE_AS_MAP),
    site("AppSync::FunctionConfiguration", "CodeS3Location", FILE),
    site("AppSync::FunctionConfiguration", "RequestMappingTemplateS3Location", FILE),
    site("AppSync::FunctionConfiguration", "ResponseMappingTemplateS3Location", FILE),
    site("AppSync::GraphQLSchema", "DefinitionS3Location", FILE),
    site("AppSync::Resolver", "CodeS3Location", FILE),
    site("AppSync::Resolver", "RequestMappingTemplateS3Location", FILE),
    site("AppSync::Resolver", "ResponseMappingTemplateS3Location", FILE),
    site("CloudFormation::ModuleVersion", "ModulePackage", FILE),
    site("CloudFormation::ResourceVersion", "SchemaHandlerPackage", FILE),
    site("CloudFormation::Stack", "TemplateURL", Kind::Template),
    site("CloudFormation::StackSet", "TemplateURL", Kind::Data(Packing::AnyFile, Form::Https)),
    site("CodeCommit::Repository", "Code/S3", Kind::Data(Packing::Zip, Form::Map("Bucket", "Key"))),
    site("ElasticBeanstalk::ApplicationVersion", "SourceBundle", Kind::Data(Packing::AnyFile, S3_KEYS)),
    site("Glue::Job", "Command/ScriptLocation", FILE),
    site("Lambda::Function", "Code", Kind::Code(S3_KEYS)),
    site("Lambda::Function", "Code/ImageUri", Kind::Image),
    site("Lambda::LayerVersion", "Content", Kind::Code(S3_KEYS)),
    site("Serverless::Api", "DefinitionUri", FILE),
    site("Serverless::Application", "Location", Kind::Template),
    site("Serverless::Function", "CodeUri", Kind::Code(Form::Uri)),
    site("Serverless::Function", "ImageUri", Kind::Image),
    site("Serverless::GraphQLApi", "Functions/*/CodeUri", FILE),
    site("Serverless::GraphQLApi", "Resolvers/*/*/CodeUri", FILE),
    site("Serverless::GraphQLApi", "SchemaUri", FILE),
    site("Serverless::HttpApi", "DefinitionUri", FILE),
    site("Serverless::LayerVersion", "ContentUri", Kind::Code(Form::Uri)),
    site("Serverless::MicrovmImage", "CodeUri", Kind::Data(Packing::Zip, Form::Uri)),
    site("Serverless::StateMachine", "DefinitionUri", FILE),
    site("Serverless::WebFunction", "CodeUri", Kind::Code(Form::Uri)),
    site("StepFunctions::StateMachine", "DefinitionS3Location", FILE_AS_MAP),
];

/// Text at a site, which may or may not be a path.
pub struct Found<'t> {
    pub resource: &'t Entry,
    pub kind: Kind,
    /// The keys that lead to it from the resource.
    pub keys: Vec<&'t str>,
    pub node: &'t Node,
    pub text: &'t str,
}

impl Found<'_> {
    pub fn is_local(&self) -> bool {
        let is_in_registry = [".dkr.ecr", ".dkr-ecr", "public.ecr.aws/"].iter().any(|host| self.text.contains(host));
        !(self.text.is_empty()
            || self.text.contains("://")
            || self.text.contains("{{resolve:")
            || (self.kind == Kind::Image && is_in_registry))
    }
}

pub fn find(resource: &Entry) -> Vec<Found<'_>> {
    let with_text = reached(resource)
        .into_iter()
        .filter_map(|(kind, keys, node)| Some(Found { resource, kind, keys, node, text: node.spelling()? }));
    with_text.collect()
}

/// In a loop, a path is often made by `Fn::Sub`.
pub fn may_have_paths(resource: &Entry) -> bool {
    reached(resource).into_iter().any(|(kind, keys, node)| {
        let text = node.get("Fn::Sub").unwrap_or(node).spelling().unwrap_or_default();
        kind != Kind::Template && Found { resource, kind, keys, node, text }.is_local()
    })
}

/// What a resource has at each site of its type, with the keys that lead there.
fn reached(resource: &Entry) -> Vec<(Kind, Vec<&str>, &Node)> {
    let type_name = resource.value.get("Type").and_then(Node::spelling).and_then(|name| name.strip_prefix("AWS::"));
    let mut found = Vec::new();
    for site in SITES.iter().filter(|site| Some(site.type_name) == type_name) {
        let mut reached: Vec<(Vec<&str>, &Node)> = vec![(Vec::new(), &resource.value)];
        for step in ["Properties"].into_iter().chain(site.path.split('/')) {
            let next = reached.iter().flat_map(|(keys, node)| {
                let entries = node.entries().iter().filter(|entry| step == "*" || *entry.key == *step);
                entries.map(move |entry| ([keys.as_slice(), &[&*entry.key]].concat(), &entry.value))
            });
            reached = next.collect();
        }
        found.extend(reached.into_iter().map(|(keys, node)| (site.kind, keys, node)));
    }
    found
}
