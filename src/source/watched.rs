//! Which files `watch` watches, as far as is known without reading a template.

use std::path::Path;

use super::project::PROJECT_FILE;
use super::watcher::Scope;
use super::{Selection, SourceKind};
use crate::assembly::{TextOrList, Watched};
use crate::error::Result;

/// The CDK's own additions to `exclude`.
const NOT_PART_OF_AN_APP: [&str; 3] = ["**/.*", "**/node_modules", "**/cdk.out"];

impl Selection {
    pub fn watched(&self) -> Result<Vec<Scope>> {
        match self.kind()? {
            SourceKind::App(folder) => Ok(vec![self.watched_in_app(&folder)?]),
            SourceKind::Project(folder) => {
                // What a broken project or member hides is found once it has been mended.
                let project = self.project().ok().flatten();
                let members = project.iter().flat_map(|project| project.member_sources()).map(Self::of);
                let members = members.filter(|member| !matches!(member.kind(), Ok(SourceKind::Project(_))));
                let of_members = members.flat_map(|member| member.watched().unwrap_or_default());
                Ok(of_members.chain([Scope::whole(&folder.join(PROJECT_FILE))?]).collect())
            }
            SourceKind::Template(path) | SourceKind::Assembly(path) => Ok(vec![Scope::whole(&path)?]),
        }
    }

    fn watched_in_app(&self, folder: &Path) -> Result<Scope> {
        let settings = self.app_settings()?;
        let Watched { include, exclude } = settings.watch.clone().unwrap_or_default();
        let [include, exclude] =
            [include, exclude].map(|list| list.iter().flat_map(TextOrList::items).cloned().collect());
        let output = self.app.output.as_ref().or(settings.output.as_ref());
        let output = output.and_then(|output| {
            let [output, folder] = [output, folder].map(std::path::absolute);
            Some(globset::escape(output.ok()?.strip_prefix(folder.ok()?).ok()?.to_str()?))
        });
        let (include, mut exclude): (Vec<String>, Vec<String>) = (include, exclude);
        exclude.extend(NOT_PART_OF_AN_APP.map(String::from).into_iter().chain(output));
        Scope::filtered(folder, &include, &exclude)
    }
}
