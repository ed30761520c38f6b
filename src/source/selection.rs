//! From what the user names on the command line to the stacks that it stands for.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::kind::folder_of;
use super::samconfig::SamConfig;
use super::{AppStacks, Project, SourceKind, StackSource, classify, sam_folder};
use crate::assembly::{APP_SETTINGS, App, AppOptions, AppSettings, Assembly, Bundling, Closure, Picks, Wanted};
use crate::aws::Cloud;
use crate::error::{Diagnostic, Error, Result};
use crate::names::{AccountId, Environment, Region, StackKey};
use crate::template::{Parameters, Template};

#[derive(Clone)]
pub struct Selection {
    pub source: PathBuf,
    /// `--stack`: the name of a template's stack, or patterns that pick stacks of an app.
    pub stacks: Vec<String>,
    pub picks: Picks,
    pub app: AppOptions,
    /// `--env`
    pub env: Option<String>,
}

/// What a source says of where it is deployed. A flag wins over each but the account.
#[derive(Default)]
pub struct SourceDefaults {
    pub account: Option<AccountId>,
    pub region: Option<Region>,
    pub profile: Option<String>,
    pub state: Option<String>,
}

impl Selection {
    /// Every stack of a source.
    pub fn of(source: impl Into<PathBuf>) -> Self {
        Self {
            source: source.into(),
            stacks: Vec::new(),
            picks: Picks::default(),
            app: AppOptions::default(),
            env: None,
        }
    }

    pub fn kind(&self) -> Result<SourceKind> {
        if self.app.command.is_some() { Ok(SourceKind::App(self.source.clone())) } else { classify(&self.source) }
    }

    /// `None` unless the source is a project.
    pub fn project(&self) -> Result<Option<Project>> {
        let Ok(SourceKind::Project(folder)) = self.kind() else { return Ok(None) };
        Project::read(&folder, self.env.as_deref()).map(Some)
    }

    pub fn defaults(&self) -> Result<SourceDefaults> {
        if let Some(SamConfig { region, profile, .. }) = self.sam_config()? {
            return Ok(SourceDefaults { region, profile, ..SourceDefaults::default() });
        }
        match (self.project()?, &self.env) {
            (Some(project), _) => Ok(project.defaults),
            (None, Some(name)) => {
                Err(Error::bad_input(format!("--env {name} names nothing, since this is no project"))
                    .help("run it in the folder of a cloudlane.toml or a samconfig.toml, or name that folder"))
            }
            (None, None) => Ok(SourceDefaults { profile: self.app_settings()?.profile, ..SourceDefaults::default() }),
        }
    }

    /// For a command that is given no SOURCE. A stack's name means the same in a SAM folder as in any other,
    /// unless `--env` asks for that folder's settings.
    pub fn ambient_defaults(&self) -> Result<SourceDefaults> {
        match (self.kind(), &self.env) {
            (Ok(SourceKind::Template(_)), None) => Ok(SourceDefaults::default()),
            _ => self.defaults(),
        }
    }

    /// Whether the source names its one stack itself.
    pub fn has_stack_name(&self) -> Result<bool> {
        Ok(self.sam_config()?.is_some_and(|config| config.stack_name.is_some()))
    }

    /// That of a folder with a template. A file has the one beside it only with `--env`, so that a command
    /// which names a file does what its flags say and no more.
    fn sam_config(&self) -> Result<Option<SamConfig>> {
        match (self.kind(), self.env.as_deref()) {
            (Ok(SourceKind::Template(_)), env) if self.source.is_dir() => SamConfig::read(&self.source, env),
            (Ok(SourceKind::Template(file)), env @ Some(_)) => SamConfig::read(folder_of(&file), env),
            _ => Ok(None),
        }
    }

    pub fn is_cdk(&self) -> bool {
        matches!(self.kind(), Ok(SourceKind::App(_) | SourceKind::Assembly(_)))
    }

    /// Empty unless the source is the CDK's. An assembly has those of the app that holds it, or else of this folder.
    pub fn app_settings(&self) -> Result<AppSettings> {
        match self.kind() {
            Ok(SourceKind::App(folder)) => AppSettings::read(&folder),
            Ok(SourceKind::Assembly(folder)) => {
                let app = folder.parent().filter(|parent| parent.join(APP_SETTINGS).is_file());
                AppSettings::read(app.unwrap_or(Path::new(".")))
            }
            _ => Ok(AppSettings::default()),
        }
    }

    /// The selected stacks and those that they depend on, in dependency order.
    pub async fn sources(
        &self,
        environment: &Environment,
        cloud: Cloud<'_>,
        parameters: &Parameters,
    ) -> Result<Vec<StackSource>> {
        if let Some(project) = self.project()? {
            return project.sources(self, environment, cloud, parameters).await;
        }
        if let SourceKind::Template(path) = self.kind()? {
            let config = self.sam_config()?.unwrap_or_default();
            let path = config.template.clone().filter(|_| self.source.is_dir()).unwrap_or(path);
            let (template, key) = (Template::read(&path)?, self.only_stack(environment, &path)?);
            return Ok(vec![sam_folder::source(key, template, config, parameters)]);
        }
        let stacks = self.app_stacks(environment, cloud, Bundling::All, Closure::WithDependencies).await?;
        stacks.enter(cloud).await?;
        stacks.sources(parameters)
    }

    /// The stacks to destroy, and any warning of what the selection takes in.
    pub async fn keys(&self, environment: &Environment, cloud: Cloud<'_>) -> Result<(Vec<StackKey>, Vec<Diagnostic>)> {
        match self.kind()? {
            SourceKind::Template(path) if self.stacks.is_empty() => {
                return Ok((vec![self.only_stack(environment, &path)?], Vec::new()));
            }
            SourceKind::Template(_) => return Ok((named(&self.stacks, environment)?, Vec::new())),
            SourceKind::Project(folder) => {
                let project = Project::read(&folder, self.env.as_deref())?;
                return Ok((project.keys(self, environment, cloud).await?, Vec::new()));
            }
            SourceKind::Assembly(_) | SourceKind::App(_) => {}
        }
        let stacks = self.app_stacks(environment, cloud, Bundling::Skipped, Closure::WithDependents).await?;
        stacks.enter(cloud).await?;
        Ok((stacks.keys(), stacks.stages_warning().into_iter().collect()))
    }

    pub async fn app_stacks(
        &self,
        environment: &Environment,
        cloud: Cloud<'_>,
        bundling: Bundling,
        closure: Closure,
    ) -> Result<AppStacks> {
        let assembly = self.assembly(Some(environment), cloud, bundling).await?;
        AppStacks::select(assembly, self.wanted(), closure, environment, cloud)
    }

    pub fn wanted(&self) -> Wanted<'_> {
        Wanted { names: &self.stacks, picks: &self.picks }
    }

    /// Runs the app, unless the source is an assembly already.
    pub async fn assembly(
        &self,
        caller: Option<&Environment>,
        cloud: Cloud<'_>,
        bundling: Bundling,
    ) -> Result<Assembly> {
        match self.kind()? {
            SourceKind::Assembly(folder) => Assembly::read(&folder),
            SourceKind::App(folder) => {
                App::load(&folder, self.app_settings()?, &self.app, bundling)?.synthesize(caller, cloud).await
            }
            _ => Err(Error::bad_input(format!("{} is neither a CDK app nor a cloud assembly", self.source.display()))),
        }
    }

    fn only_stack(&self, environment: &Environment, template: &Path) -> Result<StackKey> {
        let own = self.sam_config()?.and_then(|config| config.stack_name);
        let names = if self.stacks.is_empty() { own.as_slice() } else { &self.stacks };
        match named(names, environment)?.as_slice() {
            [] => Err(needs_a_name(template)),
            [key] => Ok(key.clone()),
            _ => Err(Error::bad_input("a template makes one stack, but --stack was given more than once")),
        }
    }
}

/// The stacks of these names, each once. One that names no environment is in the default one.
pub fn named(names: &[String], environment: &Environment) -> Result<Vec<StackKey>> {
    let keys = names.iter().map(|name| {
        StackKey::parse(name, environment)
            .map_err(|rule| Error::bad_input(format!("{name:?} is not a stack name: {rule}")))
    });
    let mut keys = Vec::from_iter(keys.collect::<Result<BTreeSet<_>>>()?);
    StackKey::tell_apart(&mut keys);
    Ok(keys)
}

fn needs_a_name(template: &Path) -> Error {
    Error::bad_input(format!("{} is a template, so its stack needs a name", template.display()))
        .help("pass --stack NAME")
}
