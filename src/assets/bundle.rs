//! Local code and data that a template names by its path, and that is stored under its digest.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::package::{self, Archive, Links};
use crate::error::{Error, Result};
use crate::files::{temporary_file, unreadable, unwritable};

/// What the service that reads a bundle takes. A folder is zipped either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Packing {
    AnyFile,
    Zip,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Bundle {
    pub path: PathBuf,
    layout: Layout,
    /// Of the contents, and in a zip of the names and execute bits. Planning never has to compress.
    digest: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Layout {
    AsItIs,
    ZippedFile,
    ZippedFolder,
}

impl Bundle {
    /// Blocks while it reads every file.
    pub fn read(path: &Path, packing: Packing) -> Result<Self> {
        let found = path.metadata().map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => Error::bad_input(format!("{} does not exist", path.display())),
            _ => unreadable(path, cause),
        })?;
        let layout = match packing {
            _ if found.is_dir() => Layout::ZippedFolder,
            _ if !found.is_file() => return Err(unreadable(path, "it is neither a file nor a folder")),
            Packing::Zip if !is_zip(path) => Layout::ZippedFile,
            Packing::Zip | Packing::AnyFile => Layout::AsItIs,
        };
        let mut bundle = Self { path: path.to_owned(), layout, digest: String::new() };
        bundle.digest = bundle.pass_over(|member, contents| {
            io::copy(contents, &mut io::sink()).map(drop).map_err(|cause| unreadable(&member.path, cause))
        })?;
        Ok(bundle)
    }

    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// A file keeps its extension, by which some services tell its format.
    pub fn object_name(&self) -> String {
        let is_plain = |extension: &&str| extension.len() <= 16 && extension.bytes().all(|b| b.is_ascii_alphanumeric());
        let extension = match self.layout {
            Layout::AsItIs => self.path.extension().and_then(|extension| extension.to_str()).filter(is_plain),
            Layout::ZippedFile | Layout::ZippedFolder => Some("zip"),
        };
        extension.map_or_else(|| self.digest.clone(), |extension| format!("{}.{extension}", self.digest))
    }

    /// The object to upload. Other contents under this name would be taken for these ever after.
    pub fn pack(&self) -> Result<NamedTempFile> {
        let mut object = temporary_file()?;
        let digest = if self.layout == Layout::AsItIs {
            self.pass_over(|_, contents| {
                io::copy(contents, &mut object).map(drop).map_err(|cause| unwritable(object.path(), cause))
            })?
        } else {
            let mut archive = Archive::new(&object);
            let digest = self.pass_over(|it, contents| archive.add(&it.name, it.mode, it.bytes, contents))?;
            archive.finish()?;
            digest
        };
        if digest != self.digest {
            let changed = Error::refused(format!("{} has changed since the plan was made", self.path.display()));
            return Err(changed.help("run the command again"));
        }
        Ok(object)
    }

    /// Hands each file to `take`, and gives the digest of what that read.
    fn pass_over(&self, mut take: impl FnMut(&Member, &mut dyn Read) -> Result<()>) -> Result<String> {
        let mut whole = Sha256::new();
        for member in self.members()? {
            let file = File::open(&member.path).map_err(|cause| unreadable(&member.path, cause))?;
            let mut contents = Hashing { file, hash: Sha256::new() };
            take(&member, &mut contents)?;
            if self.layout != Layout::AsItIs {
                whole.update(format!("{}\0{:o}\0", member.name, member.mode));
            }
            whole.update(contents.hash.finalize());
        }
        Ok(hex::encode(whole.finalize()))
    }

    fn members(&self) -> Result<Vec<Member>> {
        let named = match self.layout {
            Layout::ZippedFolder => package::entries(&self.path, Links::Follow)?,
            Layout::ZippedFile | Layout::AsItIs => {
                vec![(self.path.file_name().unwrap_or_default().to_string_lossy().into_owned(), self.path.clone())]
            }
        };
        let mut members = Vec::new();
        for (name, path) in named {
            let found = path.metadata().map_err(|cause| unreadable(&path, cause))?;
            // Lambda runs as another user, so all must be able to read what only its owner could here.
            let mode = if package::mode(&found) & 0o111 == 0 { 0o644 } else { 0o755 };
            members.extend(found.is_file().then_some(Member { name, path, mode, bytes: found.len() }));
        }
        if members.is_empty() {
            return Err(Error::bad_input(format!("the folder {} has no files to package", self.path.display())));
        }
        Ok(members)
    }
}

struct Member {
    name: String,
    path: PathBuf,
    mode: u32,
    bytes: u64,
}

struct Hashing {
    file: File,
    hash: Sha256,
}

impl Read for Hashing {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.hash.update(buffer.get(..count).unwrap_or_default());
        Ok(count)
    }
}

fn is_zip(file: &Path) -> bool {
    let is_named_so = |extension: &std::ffi::OsStr| ["zip", "jar"].iter().any(|it| extension.eq_ignore_ascii_case(it));
    file.extension().is_some_and(is_named_so) || File::open(file).is_ok_and(|file| zip::ZipArchive::new(file).is_ok())
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::*;
    use crate::assembly::tests::Folder;
    use crate::error::ErrorKind;

    #[test]
    fn a_zip_depends_on_names_contents_and_execute_bits_alone() {
        let packed = |name: &str, text: &str, mode: u32| {
            let folder = Folder::new();
            folder.write(name, text).write(".cloudlane/log", mode.to_string());
            fs::set_permissions(folder.join(name), fs::Permissions::from_mode(mode)).unwrap();
            let bundle = Bundle::read(folder.path(), Packing::Zip).unwrap();
            (bundle.object_name(), fs::read(bundle.pack().unwrap().path()).unwrap())
        };
        let first = packed("lib/.run", "x", 0o700);
        assert_eq!(packed("lib/.run", "x", 0o775), first);
        for other in [packed("lib/.run", "x", 0o600), packed("lib/.run", "y", 0o700), packed(".run", "x", 0o700)] {
            assert!(other.0 != first.0 && other.1 != first.1);
        }
    }

    #[test]
    fn a_file_is_zipped_only_where_a_zip_is_wanted_and_it_is_none() {
        let folder = Folder::new();
        folder.write("job.py", "text").write("app.JAR", "text");
        let stored = |name, packing| {
            let bundle = Bundle::read(&folder.join(name), packing).unwrap();
            let is_unchanged = fs::read(bundle.pack().unwrap().path()).unwrap() == b"text";
            (bundle.object_name().replace(bundle.digest(), ""), is_unchanged)
        };
        assert_eq!(stored("job.py", Packing::AnyFile), (".py".to_owned(), true));
        assert_eq!(stored("app.JAR", Packing::Zip), (".JAR".to_owned(), true));
        assert_eq!(stored("job.py", Packing::Zip), (".zip".to_owned(), false));
    }

    #[test]
    fn what_changed_after_it_was_named_is_not_packed() {
        let folder = Folder::new();
        folder.write("src/index.py", "one");
        let read = ["src", "src/index.py"].map(|path| Bundle::read(&folder.join(path), Packing::AnyFile).unwrap());
        folder.write("src/index.py", "two");
        assert_eq!(read.map(|bundle| bundle.pack().unwrap_err().kind), [ErrorKind::Refused; 2]);
    }
}
