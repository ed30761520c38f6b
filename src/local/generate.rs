//! Makes up what a service adds to a model: names, ids, ARNs, endpoints and defaults.

use fastrand::Rng;
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use super::schema::{Node, Path, ResourceType, items, text};
use super::world::Key;
use super::{ACCOUNT, Context, recipes};

const HEX: &str = "0123456789abcdef";
const DIGITS: &str = "0123456789";
const LOWER: &str = "abcdefghijklmnopqrstuvwxyz0123456789";
const UPPER: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

/// Fills in what `model` lacks, and returns the values that had no recipe.
pub fn complete(context: &mut Context<'_>, resource_type: &ResourceType, model: &mut Json) -> Vec<String> {
    let root = resource_type.root();
    let recipes: Vec<(Path, &str)> = recipes::of(&resource_type.name).map(|(path, r)| (Path::parse(path), r)).collect();
    let mut generator = Generator { context, resource_type, placeholders: Vec::new() };

    // Defaults and names come first, since recipes build on them.
    root.add_defaults(model);
    let needs_a_name = |path: &&Path| !resource_type.is_read_only(path) && recipes.iter().all(|(own, _)| own != *path);
    for path in resource_type.primary_identifier.iter().filter(needs_a_name) {
        generator.fill(path, model);
    }
    for (path, recipe) in &recipes {
        if path.first(model).is_none()
            && let Some(node) = root.at(path)
            && let Some(made) = generator.follow(recipe, model)
        {
            path.set(model, typed(node, &made));
        }
    }
    resource_type.read_only.iter().for_each(|path| generator.fill(path, model));
    generator.placeholders
}

struct Generator<'a, 'b> {
    context: &'a mut Context<'b>,
    resource_type: &'a ResourceType,
    placeholders: Vec<String>,
}

impl Generator<'_, '_> {
    /// Expands the fields of a recipe. None if it needs a property that the model lacks.
    fn follow(&mut self, recipe: &str, model: &Json) -> Option<String> {
        let mut pieces = recipe.split('{');
        let mut made = pieces.next()?.to_owned();
        for piece in pieces {
            let (field, literal) = piece.split_once('}')?;
            let (field, fallback) = field.split_once('|').map_or((field, None), |(field, other)| (field, Some(other)));
            let value = self.field(field, model, &made).or_else(|| fallback.map(str::to_owned))?;
            made.extend([value.as_str(), literal]);
        }
        Some(made)
    }

    /// The fields are listed in [`recipes`].
    fn field(&mut self, field: &str, model: &Json, so_far: &str) -> Option<String> {
        let Context { rng, region, world, .. } = self.context;
        let partition = region.partition();
        let (function, argument) = field.split_once(':').unwrap_or((field, ""));
        let property = |name: &str| Path::parse(name).first(model).map(text);
        let length = argument.parse().unwrap_or_default();
        let of_parent = |type_name, id_property| {
            let parent = world.resource(&Key::new(region, type_name, &property(id_property)?))?;
            let value = parent.model.get(argument)?;
            Some(text(value.get(0).unwrap_or(value)))
        };
        Some(match function {
            "region" => region.to_string(),
            "account" => ACCOUNT.to_owned(),
            "partition" => partition.name.to_owned(),
            "domain" => partition.url_suffix.to_owned(),
            "arn" => format!("arn:{}:{argument}:{region}:{ACCOUNT}", partition.name),
            "global" => format!("arn:{}:{argument}::{ACCOUNT}", partition.name),
            "name" => name(rng),
            "uuid" => uuid(rng),
            "hex" => random(rng, HEX, length),
            "digits" => random(rng, DIGITS, length),
            "lower" => random(rng, LOWER, length),
            "upper" => random(rng, UPPER, length),
            "byte" => rng.u8(4..255).to_string(),
            "ipv6" => format!("2600:1f18:{:x}:{:x}00::/56", rng.u16(1..), rng.u8(1..)),

            "subnet" => of_parent("AWS::EC2::Subnet", "SubnetId")?,
            "count" => world.count(so_far.to_owned()).to_string(),
            "if" => property(argument).filter(|value| value != "false").map(|_| String::new())?,
            "last" => property(argument)?.rsplit([':', '/']).next()?.to_owned(),
            "function" => property(argument)?.rsplit(":function:").next()?.to_owned(),
            "custom" => property(argument)?.rsplit('/').next().filter(|name| *name != "default")?.to_owned(),
            "path" => property(argument)?.split_once('/')?.1.to_owned(),
            "second" => property(argument)?.split('|').nth(1)?.to_owned(),
            "dashed" => property(argument)?.replace('.', "-"),
            "digest" => digest(&property(argument)?, 13).to_uppercase(),
            "port" => recipes::port(&property(argument)?).to_string(),
            _ => property(field)?,
        })
    }

    /// Gives a placeholder to each place at `path` that has no value.
    fn fill(&mut self, path: &Path, model: &mut Json) {
        let root = self.resource_type.root();
        let (Some(node), parent) = (root.at(path), path.parent()) else { return };
        let is_wholly_generated =
            |node: Node<'_>| node.properties().all(|(name, _)| self.resource_type.is_read_only(&parent.join(name)));
        let is_needed = self.resource_type.primary_identifier.contains(path)
            || (parent.segments().len() == 1 && root.at(&parent).is_some_and(is_wholly_generated));
        if is_needed && parent.first(model).is_none() {
            parent.set(model, json!({}));
        }
        for object in parent.select_mut(model).into_iter().filter_map(Json::as_object_mut) {
            if !object.contains_key(path.leaf()) {
                object.insert(path.leaf().to_owned(), self.placeholder(node, path.leaf(), 0));
            }
        }
    }

    fn placeholder(&mut self, node: Node<'_>, property: &str, depth: usize) -> Json {
        const DEEPEST_OPTIONAL: usize = 2;
        const DEEPEST: usize = 8;
        const LIST_ITEMS: u64 = 3;
        if let Some(allowed) = node.get("enum").and_then(|allowed| allowed.get(0)) {
            return allowed.clone();
        }
        let implied = if node.get("properties").is_some() { "object" } else { "string" };
        match node.types().next().unwrap_or(implied) {
            "boolean" => json!(false),
            "integer" | "number" if property.ends_with("Port") => json!(443),
            "integer" | "number" => json!(node.get("minimum").and_then(Json::as_i64).unwrap_or(1).max(1)),
            "array" => {
                let item = node.item().filter(|_| depth < DEEPEST_OPTIONAL);
                // Templates take a list of addresses or zones apart by position.
                let is_plain = |item: &Node<'_>| item.types().eq(["string"]) && item.get("enum").is_none();
                let count = if item.as_ref().is_some_and(is_plain) { LIST_ITEMS } else { 1 };
                let count = node.get("maxItems").and_then(Json::as_u64).map_or(count, |most| most.min(count));
                let items = (0..count).filter_map(|_| item);
                items.map(|item| self.placeholder(item, property.trim_end_matches('s'), depth + 1)).collect()
            }
            "object" => {
                let is_required = |name: &str| items(node.get("required")).iter().any(|required| required == name);
                let is_wanted = |name: &str| depth < DEEPEST_OPTIONAL || (depth < DEEPEST && is_required(name));
                let wanted = node.properties().filter(|(name, _)| is_wanted(name));
                wanted.map(|(name, child)| (name, self.placeholder(child, name, depth + 1))).collect()
            }
            _ => {
                let made = self.text_for(property);
                self.placeholders.push(made.clone());
                Json::String(made)
            }
        }
    }

    /// Goes by how the property's name ends.
    fn text_for(&mut self, property: &str) -> String {
        let Context { rng, region, now, .. } = self.context;
        let (service, kind) = self.resource_type.service_and_kind();
        let (service, kind, property) = (service.to_lowercase(), kind.to_lowercase(), property.to_lowercase());
        let ends_with = |endings: &[&str]| endings.iter().any(|ending| property.ends_with(ending));
        let (partition, id) = (region.partition(), random(rng, LOWER, 12));
        let host = format!("{id}.{service}.{region}.{}", partition.url_suffix);
        if ends_with(&["arn"]) {
            format!("arn:{}:{service}:{region}:{ACCOUNT}:{kind}/{id}", partition.name)
        } else if ends_with(&["url", "uri"]) {
            format!("https://{host}")
        } else if ends_with(&["ip", "ipaddress", "ipaddresse"]) {
            format!("10.0.{}.{}", rng.u8(..), rng.u8(4..255))
        } else if ends_with(&["endpoint", "address", "dns", "dnsname", "domain", "hostname"]) {
            host
        } else if ends_with(&["accountid", "ownerid", "owner", "account"]) {
            ACCOUNT.to_owned()
        } else if ends_with(&["time", "timestamp", "date", "edat"]) {
            jiff::Timestamp::from_second(now.as_secs().cast_signed()).unwrap_or_default().to_string()
        } else if ends_with(&["status", "state"]) {
            "available".to_owned()
        } else if ends_with(&["port"]) {
            "443".to_owned()
        } else if ends_with(&["name", "identifier"]) {
            name(rng)
        } else {
            id
        }
    }
}

/// A recipe's text as the type that the schema gives it. Commas separate the items of a list.
fn typed(node: Node<'_>, made: &str) -> Json {
    match node.types().next() {
        Some("array") => made.split(',').filter(|item| !item.is_empty()).collect(),
        Some("integer" | "number" | "boolean") => made.parse().unwrap_or_else(|_| made.into()),
        _ => made.into(),
    }
}

/// Short and plain enough for any type's naming rules.
fn name(rng: &mut Rng) -> String {
    format!("local{}", random(rng, LOWER, 15))
}

pub fn random(rng: &mut Rng, alphabet: &str, length: usize) -> String {
    (0..length).filter_map(|_| rng.choice(alphabet.bytes())).map(char::from).collect()
}

pub fn uuid(rng: &mut Rng) -> String {
    uuid::Builder::from_random_bytes(rng.u128(..).to_be_bytes()).into_uuid().to_string()
}

/// Hex digits that are always the same for the same text.
pub fn digest(text: &str, length: usize) -> String {
    hex::encode(Sha256::digest(text)).chars().take(length).collect()
}
