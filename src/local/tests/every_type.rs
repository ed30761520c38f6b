use super::*;
use crate::catalog;
use crate::local::cloud_control::echoes;
use crate::local::recipes;
use crate::local::schema::{Node, ResourceType, items};
use crate::names::TypeName;

/// The least that the node's structure asks for. It may still break a pattern.
fn minimal(node: Node<'_>, depth: usize) -> Json {
    let least = |keyword| node.get(keyword).and_then(Json::as_u64).unwrap_or(1).max(1);
    if let Some(allowed) = node.get("enum") {
        return allowed[0].clone();
    }
    match node.types().next().unwrap_or("object") {
        "boolean" => json!(false),
        "integer" | "number" => json!(least("minimum")),
        "string" => json!("a".repeat(least("minLength") as usize)),
        "array" => node.item().filter(|_| depth < 8).map(|item| minimal(item, depth + 1)).into_iter().collect(),
        _ => {
            let is_required = |name: &str| items(node.get("required")).iter().any(|required| required == name);
            let required = node.properties().filter(|(name, _)| depth < 8 && is_required(name));
            required.map(|(name, property)| (name, minimal(property, depth + 1))).collect()
        }
    }
}

/// Every type with recipes, and a spread of the rest.
#[tokio::test]
async fn a_minimal_resource_of_hundreds_of_types_lives_a_whole_life() {
    let api = Api::new();
    let names = catalog::bundled_names().map(TypeName::new).enumerate();
    let sample = names.filter(|(index, name)| index % 5 == 0 || recipes::of(name).next().is_some());
    let (mut lived, mut problems) = (0, Vec::new());
    for resource_type in sample.filter_map(|(_, name)| ResourceType::find(&name)) {
        let properties = minimal(resource_type.root(), 0);
        if resource_type.is_provisionable() && resource_type.root().accepts(&properties) {
            let problem = live(&api, &resource_type, properties).await.err();
            problems.extend(problem.map(|problem| format!("{}: {problem}", resource_type.name)));
            lived += 1;
        }
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
    assert!(lived > 250, "only {lived} types were tried");
    assert!(api.cloud.resources().is_empty());
}

async fn live(api: &Api, resource_type: &ResourceType, properties: Json) -> Outcome<()> {
    let name = resource_type.name.as_str();
    let identifier = api.create(name, properties.clone()).await?;
    let model = api.get(name, &identifier).await?;
    let is_attribute = |path: &&_| !resource_type.write_only.contains(path) && resource_type.root().at(path).is_some();
    let mut attributes = resource_type.read_only.iter().filter(is_attribute).filter(|path| path.segments().len() == 1);
    if let Some(missing) = attributes.find(|path| path.first(&model).is_none()) {
        return Err(format!("there is no {missing}"));
    }
    let sent_a_hidden_value = resource_type.readable(&properties) != properties;
    let refuses_its_read = echoes::refusal(&resource_type.name, &model).is_some();
    if resource_type.handler("update").is_some() && !sent_a_hidden_value && !refuses_its_read {
        api.update(name, &identifier, json!([])).await?;
    }
    api.delete(name, &identifier).await.map(drop)
}
