//! What IAM's types share.

use futures::future::join_all;

use super::api::{Api, Called, unless_missing};
use super::resource::{Evidence, Tag, tag_fields};
use crate::aws::{Service, paginate, xml};

/// The field that names an entity in every call, and its value.
pub type Subject<'a> = (&'a str, &'a str);

pub async fn call(api: &Api, action: &str, fields: &[(&str, &str)]) -> Called<()> {
    api.query(Service::Iam, action, fields).await.map(drop)
}

/// Takes away something that may be gone already.
pub async fn remove(api: &Api, action: &str, fields: &[(&str, &str)]) -> Called<()> {
    unless_missing(call(api, action, fields).await).map(drop)
}

/// Side by side. None is dropped halfway when another fails, since it could land after what follows.
pub async fn all(calls: impl IntoIterator<Item = impl Future<Output = Called<()>>>) -> Called<()> {
    join_all(calls).await.into_iter().collect()
}

pub async fn look(api: &Api, action: &str, subject: Subject<'_>) -> Called<Option<Evidence>> {
    let reply = unless_missing(api.query(Service::Iam, action, &[subject]).await)?;
    reply.as_deref().map(Evidence::of_xml_tags).transpose()
}

pub async fn mark(api: &Api, action: &str, subject: Subject<'_>, mark: &Tag) -> Called<bool> {
    let tags = tag_fields(std::slice::from_ref(mark));
    let fields: Vec<_> = tags.iter().map(|(name, value)| (name.as_str(), value.as_str())).chain([subject]).collect();
    call(api, action, &fields).await.map(|()| true)
}

/// Every page of a listing.
pub async fn pages(api: &Api, action: &str, subject: Subject<'_>) -> Called<Vec<String>> {
    paginate(|marker: Option<String>| async move {
        let fields: Vec<_> = marker.as_deref().map(|marker| ("Marker", marker)).into_iter().chain([subject]).collect();
        let page = api.query(Service::Iam, action, &fields).await?;
        let next = xml::text(&page, "Marker");
        Ok((vec![page], next))
    })
    .await
}

/// The text of every element called `name`, in the lists called `list`.
pub fn listed(pages: &[String], list: &str, name: &str) -> Vec<String> {
    let in_page = |page: &String| {
        let Ok(document) = roxmltree::Document::parse(page) else { return Vec::new() };
        let items = document.descendants().filter(|node| node.has_tag_name(list)).flat_map(|list| list.descendants());
        items.filter(|node| node.has_tag_name(name)).filter_map(|node| node.text()).map(str::to_owned).collect()
    };
    pages.iter().flat_map(in_page).collect()
}
