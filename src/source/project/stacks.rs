//! From a project's members to the stacks of a run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::file::with_choices;
use super::order::{Loaded, ordered, with_dependencies};
use super::{Member, PROJECT_FILE, Project};
use crate::assembly::APP_SETTINGS;
use crate::aws::Cloud;
use crate::error::{Diagnostic, Error, Result};
use crate::names::{Environment, StackKey};
use crate::source::{Selection, SourceKind, SourceSettings, StackSource, classify, named};
use crate::template::Parameters;

impl Project {
    /// The selected stacks and those that they need, in the order of their imports.
    pub async fn sources(
        &self,
        selection: &Selection,
        caller: &Environment,
        cloud: Cloud<'_>,
        parameters: &Parameters,
    ) -> Result<Vec<StackSource>> {
        let (selected, others): (Vec<_>, Vec<_>) = self.members.iter().partition(|it| it.is_selected(selection));
        let words =
            selection.stacks.iter().map(String::as_str).chain(selection.picks.patterns.iter().map(|it| it.as_str()));
        self.check_known(words, selected.is_empty())?;
        let load = async |members: Vec<&Member>| {
            let mut loaded = Vec::new();
            for member in members {
                for source in self.load(member, selection, caller, cloud).await? {
                    loaded.push(Loaded::new(member, self.with_settings(member, source, parameters)));
                }
                self.check_declared(&member.parameters, &loaded, Some(member))?;
            }
            Ok::<_, Error>(loaded)
        };
        let mut stacks = load(selected).await?;
        if others.is_empty() && !self.is_partial {
            self.check_declared(&self.parameters, &stacks, None)?;
        }
        // An app takes long to run, so the other members are read only if they may be needed.
        if !selection.picks.exclusively && stacks.iter().any(Loaded::has_needs) {
            stacks = with_dependencies(stacks, load(others).await?);
        }
        check_given(parameters, &stacks)?;
        self.check_names(&stacks)?;
        let key_of = |id: &str| Some(self.member(id)?.key(caller));
        Ok(ordered(stacks, key_of))
    }

    /// The stacks to destroy, which bring no others along. One that has left the file can still be named.
    pub async fn keys(&self, selection: &Selection, caller: &Environment, cloud: Cloud<'_>) -> Result<Vec<StackKey>> {
        let strangers: Vec<String> = selection.stacks.iter().filter(|it| self.member(it).is_none()).cloned().collect();
        let selected: Vec<&Member> = self.members.iter().filter(|member| member.is_selected(selection)).collect();
        let mut keys = named(&strangers, caller)?;
        self.check_known(
            selection.picks.patterns.iter().map(|it| it.as_str()),
            selected.is_empty() && keys.is_empty(),
        )?;
        for member in selected {
            match self.selection_of(member, selection) {
                Ok(app) if app.is_cdk() => {
                    let (own, _) = Box::pin(app.keys(&member.key(caller).environment(), cloud)).await?;
                    keys.extend(own.iter().map(|key| self.prefixed(member, key)).collect::<Result<Vec<_>>>()?);
                }
                _ => keys.push(member.key(caller)),
            }
        }
        let mut keys = Vec::from_iter(BTreeSet::from_iter(keys));
        StackKey::tell_apart(&mut keys);
        Ok(keys)
    }

    /// The stack that a name in the file stands for in this environment.
    pub fn key(&self, name: &str, caller: &Environment) -> Option<StackKey> {
        self.member(name).map(|member| member.key(caller))
    }

    fn member(&self, name: &str) -> Option<&Member> {
        let by_id = self.members.iter().find(|member| member.id.get_ref() == name);
        by_id.or_else(|| self.members.iter().find(|member| member.name.as_str() == name))
    }

    /// A word with no wildcard must name a member.
    fn check_known<'w>(&self, words: impl Iterator<Item = &'w str> + Clone, selects_nothing: bool) -> Result<()> {
        let is_unknown = |word: &&str| !word.contains(['*', '?', '[', '{', '!']) && self.member(word).is_none();
        let Some(word) = words.clone().find(is_unknown).or(words.last().filter(|_| selects_nothing)) else {
            return Ok(());
        };
        let ids = self.members.iter().map(|member| member.id.get_ref().as_str()).collect();
        Err(with_choices(Diagnostic::error(format!("{PROJECT_FILE} has no stack {word}")), word, ids))
    }

    fn selection_of(&self, member: &Member, whole: &Selection) -> Result<Selection> {
        let (path, place) = (member.source.get_ref(), self.file.place(member.source.span()));
        let source: PathBuf = match classify(path).map_err(|error| error.context(&place))? {
            // A project may share its folder with an app.
            SourceKind::Project(folder) => {
                let beside = [APP_SETTINGS, "template.yaml"].into_iter().map(|name| folder.join(name));
                beside.into_iter().find(|file| file.is_file()).ok_or_else(|| {
                    Error::bad_input(format!("{place}: a project cannot hold another"))
                        .help("name a template or an app")
                })?
            }
            _ => path.clone(),
        };
        let mut selection = Selection::of(source);
        if selection.is_cdk() {
            selection.app.context = member.context.iter().chain(&whole.app.context).cloned().collect();
            selection.app.no_lookups = whole.app.no_lookups;
        } else {
            selection.stacks = vec![member.name.to_string()];
        }
        Ok(selection)
    }

    async fn load(
        &self,
        member: &Member,
        whole: &Selection,
        caller: &Environment,
        cloud: Cloud<'_>,
    ) -> Result<Vec<StackSource>> {
        let (selection, home) = (self.selection_of(member, whole)?, member.key(caller).environment());
        let mut sources = Box::pin(selection.sources(&home, cloud, &Parameters::new())).await?;
        if !selection.is_cdk() || self.prefix.is_empty() {
            return Ok(sources);
        }
        let names: BTreeSet<String> = sources.iter().map(|source| source.key.name.to_string()).collect();
        for source in &mut sources {
            // It would read the stack of that very name, which is another environment's.
            if let Some(other) = source.template.links(&source.key, &source.given).stacks.intersection(&names).next() {
                let problem = format!("stack {} reads {other} by name, so a prefix cannot rename them", source.key);
                let mistake = self.file.mistake(member.source.span(), problem);
                return Err(mistake.help("leave the prefix out, and have the app name its stacks from its context"));
            }
            source.key = self.prefixed(member, &source.key)?;
            source.after = source.after.iter().map(|key| self.prefixed(member, key)).collect::<Result<_>>()?;
        }
        Ok(sources)
    }

    fn prefixed(&self, member: &Member, key: &StackKey) -> Result<StackKey> {
        let name = format!("{}{}", self.prefix, key.name).parse();
        Ok(StackKey::new(name.map_err(|rule| self.file.mistake(member.id.span(), rule))?, &key.environment()))
    }

    /// The project wins over the source's own settings, the member over the project, and a flag over all.
    fn with_settings(&self, member: &Member, mut source: StackSource, flags: &Parameters) -> StackSource {
        for name in source.template.parameter_names() {
            let mut written = self.parameters.iter().chain(&member.parameters);
            let written = written.rfind(|(key, _)| key.get_ref() == name).map(|(_, value)| value);
            let given = member.spellings(&source.key, name).rev().find_map(|spelling| flags.get(&spelling));
            source.given.extend(given.or(written).map(|value| (name.to_owned(), value.clone())));
        }
        let settings = source.settings.get_or_insert_with(SourceSettings::default);
        settings.tags.extend(member.tags.clone());
        settings.termination_protection = member.termination_protection.or(settings.termination_protection);
        source
    }

    fn check_declared<V>(
        &self,
        written: &[(super::Text, V)],
        stacks: &[Loaded],
        member: Option<&Member>,
    ) -> Result<()> {
        let own = stacks.iter().filter(|stack| member.is_none_or(|member| *member.id.get_ref() == stack.member));
        let declared: BTreeSet<&str> = own.flat_map(|stack| stack.source.template.parameter_names()).collect();
        let Some((name, _)) = written.iter().find(|(name, _)| !declared.contains(name.get_ref().as_str())) else {
            return Ok(());
        };
        let problem = match member {
            Some(member) => format!("stack {} has no parameter {name}", member.id),
            None => format!("no stack has a parameter {name}"),
        };
        Err(self.file.unknown(name, &problem, declared.into_iter()))
    }

    fn check_names(&self, stacks: &[Loaded]) -> Result<()> {
        let mut makers = BTreeMap::new();
        for Loaded { member, source, .. } in stacks {
            if let Some((other, member)) = makers.insert(&source.key, member).zip(self.member(member)) {
                let problem = format!("{other} and {} both make a stack {}", member.id, source.key);
                return Err(self.file.mistake(member.id.span(), problem));
            }
        }
        Ok(())
    }
}

impl Member {
    fn key(&self, caller: &Environment) -> StackKey {
        let region = self.region.as_ref().unwrap_or(&caller.region).clone();
        StackKey::new(self.name.clone(), &Environment { region, ..caller.clone() })
    }

    fn is_selected(&self, Selection { stacks, picks, .. }: &Selection) -> bool {
        let fits = |name: &str| {
            stacks.iter().any(|pattern| crate::names::fits_wildcards(pattern, name))
                || picks.patterns.iter().any(|pattern| !pattern.as_str().starts_with('!') && pattern.matches(name))
        };
        let names = [self.id.get_ref().as_str(), self.name.as_str()];
        let negated = picks.patterns.iter().filter(|pattern| pattern.as_str().starts_with('!'));
        let takes_all = stacks.is_empty() && negated.clone().count() == picks.patterns.len();
        (takes_all || names.into_iter().any(fits))
            && negated.into_iter().all(|pattern| names.iter().all(|name| pattern.matches(name)))
    }

    /// How `-p` may name a parameter of one of the member's stacks, the most exact last.
    pub(super) fn spellings(&self, stack: &StackKey, name: &str) -> std::vec::IntoIter<String> {
        let stacks = [self.id.to_string()].into_iter().chain(stack.spellings());
        Vec::from_iter([name.to_owned()].into_iter().chain(stacks.map(|stack| format!("{stack}:{name}")))).into_iter()
    }
}

fn check_given(given: &Parameters, stacks: &[Loaded]) -> Result<()> {
    let declared: BTreeSet<&str> = stacks.iter().flat_map(|stack| &stack.parameters).map(String::as_str).collect();
    let Some(name) = given.keys().find(|name| !declared.contains(name.as_str())) else { return Ok(()) };
    let mistake = Diagnostic::error(format!("no selected stack has a parameter {name}")).suggest(name, declared);
    Err(mistake.into_error(crate::error::ErrorKind::BadInput))
}
