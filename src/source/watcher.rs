//! Noticing that the files of a source have changed.
//!
//! The system's notifications only say when to look. What has changed is decided by content, so a
//! save by rename counts, and a build that writes the same files again does not start another deploy.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use globset::{GlobBuilder, GlobSet};
use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher as _};
use sha2::{Digest, Sha256};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use walkdir::WalkDir;

use crate::error::{Error, Result};

/// A save can take several writes, and a build many.
const QUIET: Duration = Duration::from_millis(60);
/// File times come from a clock that ticks coarsely.
const TICK: Duration = Duration::from_millis(20);
/// Written by running a source or by an editor, never by its author.
const NEVER_SOURCE: [&str; 6] = ["**/.cloudlane", "**/.git", "**/__pycache__", "**/*.sw[px]", "**/*~", "**/.#*"];

/// A file, or some of the files under a folder.
pub struct Scope {
    root: PathBuf,
    /// Everything, if empty.
    include: GlobSet,
    exclude: GlobSet,
}

impl Scope {
    pub fn whole(root: &Path) -> Result<Self> {
        Self::filtered(root, &[], &[])
    }

    /// The patterns start at `root`. One that names a folder stands for all that is in it.
    pub fn filtered(root: &Path, include: &[String], exclude: &[String]) -> Result<Self> {
        let exclude = patterns(exclude.iter().map(String::as_str).chain(NEVER_SOURCE))?;
        Ok(Self { root: absolute(root), include: patterns(include.iter().map(String::as_str))?, exclude })
    }

    fn within<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    fn includes(&self, file: &Path) -> bool {
        self.include.is_empty() || self.within(file).ancestors().any(|part| self.include.is_match(part))
    }

    /// What cannot be read is left for the deploy to report.
    fn walk(&self, files: &mut BTreeMap<PathBuf, Metadata>, folders: &mut BTreeSet<PathBuf>) {
        // The root itself may be replaced, or be yet to come.
        folders.extend(self.root.ancestors().skip(1).find(|folder| folder.is_dir()).map(Path::to_owned));
        let entries = WalkDir::new(&self.root).follow_links(true).into_iter();
        for entry in entries.filter_entry(|entry| !self.exclude.is_match(self.within(entry.path()))).flatten() {
            if entry.file_type().is_dir() {
                folders.insert(entry.into_path());
            } else if entry.file_type().is_file() && self.includes(entry.path()) {
                // A write through a link is announced where its target is.
                let target = entry.path_is_symlink().then(|| entry.path().canonicalize().ok()).flatten();
                folders.extend(target.as_deref().and_then(Path::parent).map(Path::to_owned));
                files.extend(fs::metadata(entry.path()).map(|metadata| (entry.into_path(), metadata)));
            }
        }
    }
}

fn patterns<'a>(texts: impl Iterator<Item = &'a str>) -> Result<GlobSet> {
    let unusable = |error: globset::Error| Error::bad_input(format!("a pattern of files to watch is wrong: {error}"));
    let globs = texts.map(|text| {
        let text = text.trim_start_matches("./").trim_end_matches("/**").trim_end_matches('/');
        GlobBuilder::new(text).literal_separator(true).build()
    });
    GlobSet::new(globs.collect::<Result<Vec<_>, _>>().map_err(unusable)?).map_err(unusable)
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

struct Version {
    stamp: (Option<SystemTime>, u64),
    digest: Option<Vec<u8>>,
}

impl Version {
    fn of(file: &Path, metadata: &Metadata, known: Option<&Self>) -> Self {
        let stamp = (metadata.modified().ok(), metadata.len());
        let digest = match known.filter(|known| known.stamp == stamp) {
            Some(known) => known.digest.clone(),
            None => fs::read(file).ok().map(|bytes| Sha256::digest(bytes).to_vec()),
        };
        Self { stamp, digest }
    }
}

pub struct Watcher {
    scopes: BTreeMap<PathBuf, Scope>,
    /// The files that a deploy writes.
    ignored: BTreeSet<PathBuf>,
    known: BTreeMap<PathBuf, Version>,
    /// Watched one by one, so that an excluded `node_modules` costs nothing.
    folders: BTreeSet<PathBuf>,
    notifier: RecommendedWatcher,
    events: UnboundedReceiver<Event>,
}

impl Watcher {
    pub fn new<'a>(ignored: impl IntoIterator<Item = &'a Path>) -> Result<Self> {
        let (sender, events) = unbounded_channel();
        let notifier = notify::recommended_watcher(move |event: notify::Result<Event>| {
            let event = event.unwrap_or_default();
            // Looking at the files is itself an access. Nobody listens once the watcher is dropped.
            if !event.kind.is_access() {
                let _ = sender.send(event);
            }
        });
        let notifier = notifier.map_err(|error| Error::failed(format!("files cannot be watched: {error}")))?;
        let ignored = ignored.into_iter().map(absolute).collect();
        Ok(Self {
            scopes: BTreeMap::new(),
            ignored,
            known: BTreeMap::new(),
            folders: BTreeSet::new(),
            notifier,
            events,
        })
    }

    pub fn has_scope_around(&self, path: &Path) -> bool {
        absolute(path).ancestors().any(|folder| self.scopes.contains_key(folder))
    }

    /// Also watches `scope`, whose files were last read no earlier than `read`.
    pub fn add(&mut self, scope: Scope, read: SystemTime) {
        if !self.scopes.contains_key(&scope.root) {
            let mut files = BTreeMap::new();
            scope.walk(&mut files, &mut BTreeSet::new());
            let just_before = read.checked_sub(TICK).unwrap_or(read);
            // A file that was saved since stays unknown, and so counts as changed.
            let is_newer = |time| (just_before..=SystemTime::now()).contains(&time);
            for (file, metadata) in files.into_iter().filter(|(_, metadata)| !metadata.modified().is_ok_and(is_newer)) {
                self.known.entry(file).or_insert_with_key(|file| Version::of(file, &metadata, None));
            }
        }
        self.scopes.insert(scope.root.clone(), scope);
    }

    /// The files that were written, made or removed since the last call, once there are any.
    pub async fn changes(&mut self) -> Result<BTreeSet<PathBuf>> {
        let mut changed = self.look()?;
        loop {
            if changed.is_empty() {
                let event = self.events.recv().await.ok_or_else(|| Error::failed("files are no longer watched"))?;
                self.note(&event);
            }
            tokio::time::sleep(QUIET).await;
            let more = self.look()?;
            if more.is_empty() && !changed.is_empty() {
                return Ok(changed);
            }
            changed.extend(more);
        }
    }

    /// A folder that was removed or renamed has lost its watch, even if it is there again.
    fn note(&mut self, event: &Event) {
        for path in &event.paths {
            self.folders.retain(|folder| !folder.starts_with(path));
        }
    }

    /// The files that differ from the last look.
    pub fn look(&mut self) -> Result<BTreeSet<PathBuf>> {
        while let Ok(event) = self.events.try_recv() {
            self.note(&event);
        }
        let files = loop {
            let (mut files, mut folders) = (BTreeMap::new(), BTreeSet::new());
            self.scopes.values().for_each(|scope| scope.walk(&mut files, &mut folders));
            // What was written to a folder just before its watch began is announced by nothing.
            if folders.is_subset(&self.folders) {
                break files;
            }
            self.subscribe(folders)?;
        };
        let version = |(file, metadata): (PathBuf, Metadata)| {
            let version = Version::of(&file, &metadata, self.known.get(&file));
            (file, version)
        };
        let now: BTreeMap<PathBuf, Version> = files.into_iter().map(version).collect();
        let digest = |files: &BTreeMap<PathBuf, Version>, file| files.get(file).map(|version| version.digest.clone());
        let files = self.known.keys().chain(now.keys()).filter(|file| !self.ignored.contains(*file));
        let changed = files.filter(|file| digest(&self.known, *file) != digest(&now, *file)).cloned().collect();
        self.known = now;
        Ok(changed)
    }

    fn subscribe(&mut self, folders: BTreeSet<PathBuf>) -> Result<()> {
        for folder in folders.difference(&self.folders) {
            if let Err(error) = self.notifier.watch(folder, RecursiveMode::NonRecursive)
                && folder.is_dir()
            {
                return Err(Error::failed(format!("{} cannot be watched: {error}", folder.display())));
            }
        }
        self.folders = folders;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Folder(tempfile::TempDir);

    impl Folder {
        fn with(files: &[&str]) -> Self {
            let folder = Self(tempfile::tempdir().unwrap());
            files.iter().for_each(|name| folder.write(name, "first"));
            folder
        }

        fn path(&self, name: &str) -> PathBuf {
            self.0.path().join(name)
        }

        fn write(&self, name: &str, text: &str) {
            fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
            fs::write(self.path(name), text).unwrap();
        }

        fn watch(&self, scope: Result<Scope>) -> Watcher {
            let mut watcher = Watcher::new([self.path("timeline.svg").as_path()]).unwrap();
            watcher.add(scope.unwrap(), SystemTime::now());
            watcher.look().unwrap();
            watcher
        }
    }

    /// Makes the edit while the watcher waits.
    async fn changes_after(watcher: &mut Watcher, edit: impl FnOnce()) -> Vec<PathBuf> {
        let waiting = tokio::time::timeout(Duration::from_secs(60), watcher.changes());
        tokio::join!(biased; waiting, async { edit() }).0.unwrap().unwrap().into_iter().collect()
    }

    #[tokio::test]
    async fn a_save_by_rename_is_noticed_each_time() {
        let folder = Folder::with(&["app.yaml"]);
        let mut watcher = folder.watch(Scope::whole(&folder.path("app.yaml")));
        for text in ["second", "the third"] {
            let save = || {
                folder.write("app.tmp", text);
                fs::rename(folder.path("app.tmp"), folder.path("app.yaml")).unwrap();
            };
            assert_eq!(changes_after(&mut watcher, save).await, [folder.path("app.yaml")]);
        }
    }

    #[tokio::test]
    async fn a_folder_that_is_built_anew_stays_watched() {
        let folder = Folder::with(&["build/code/a.js"]);
        let mut watcher = folder.watch(Scope::whole(&folder.path("build/code")));
        fs::remove_dir_all(folder.path("build")).unwrap();
        folder.write("build/code/a.js", "second");
        assert_eq!(changes_after(&mut watcher, || {}).await, [folder.path("build/code/a.js")]);
        let edit = || folder.write("build/code/a.js", "the third");
        assert_eq!(changes_after(&mut watcher, edit).await, [folder.path("build/code/a.js")]);
    }

    #[test]
    fn only_new_content_in_included_files_counts() {
        let folder = Folder::with(&["lib/same.ts", "lib/gone.ts"]);
        let [include, exclude] = [["lib", "*.svg"], ["**/*.js", "lib/test/**"]].map(|list| list.map(String::from));
        let mut watcher = folder.watch(Scope::filtered(folder.0.path(), &include, &exclude));
        let written = ["lib/same.ts", "lib/new.ts", "lib/a.js", "lib/test/a.ts", "lib/.a.swp", "a.ts", "timeline.svg"];
        written.iter().for_each(|name| folder.write(name, "first"));
        fs::remove_file(folder.path("lib/gone.ts")).unwrap();
        assert_eq!(Vec::from_iter(watcher.look().unwrap()), [folder.path("lib/gone.ts"), folder.path("lib/new.ts")]);
    }

    #[test]
    fn a_file_saved_between_its_reading_and_its_watching_counts() {
        let (folder, read) = (Folder::with(&[]), SystemTime::now());
        folder.write("a.js", "second");
        let mut watcher = Watcher::new([]).unwrap();
        watcher.add(Scope::whole(folder.0.path()).unwrap(), read);
        assert_eq!(Vec::from_iter(watcher.look().unwrap()), [folder.path("a.js")]);
    }
}
