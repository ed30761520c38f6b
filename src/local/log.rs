//! Keeps a world on disk, as an append-only log that processes take turns at.
//!
//! The first line names the file's generation, which compaction changes. Each other line holds the
//! changes of one call. A line counts once its newline is written, so a kill loses the whole of a
//! call that was never answered, and nothing else.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::world::{Change, World};
use crate::error::{Error, Result};

const FORMAT: u32 = 1;
const LOG_FILE: &str = "cloud.jsonl";

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    generation: Uuid,
}

pub struct Log {
    folder: PathBuf,
    /// A file of its own, since compaction replaces the log's.
    lock: File,
    /// How much of the log the world reflects. None makes the next call read all of it.
    position: Option<Position>,
}

#[derive(Clone, Copy)]
struct Position {
    generation: Uuid,
    offset: u64,
}

impl Log {
    pub fn open(folder: &Path, now: Duration) -> Result<(Self, World)> {
        let lock = prepare(folder).map_err(|error| unusable(folder, &error))?;
        let mut log = Self { folder: folder.to_owned(), lock, position: None };
        let mut world = World::default();
        log.locked(|log| {
            if log.path().try_exists()? {
                log.catch_up(&mut world)?;
            }
            log.compact(&world, now)
        })?;
        Ok((log, world))
    }

    /// Runs `work` on the latest world, and saves what it changed before anyone can learn of it.
    pub fn transact<T>(&mut self, world: &mut World, work: impl FnOnce(&mut World) -> T) -> Result<T> {
        self.locked(|log| {
            let (mut file, mut position) = log.catch_up(world)?;
            let (result, changes) = world.record(work);
            if !changes.is_empty() {
                let line = line(&changes)?;
                // Cuts off what a killed writer left.
                file.set_len(position.offset)?;
                file.seek(SeekFrom::Start(position.offset))?;
                file.write_all(&line)?;
                position.offset = file.stream_position()?;
            }
            log.position = Some(position);
            Ok(result)
        })
    }

    fn path(&self) -> PathBuf {
        self.folder.join(LOG_FILE)
    }

    fn locked<T>(&mut self, work: impl FnOnce(&mut Self) -> io::Result<T>) -> Result<T> {
        let result = self.lock.lock().and_then(|()| {
            let result = work(self);
            self.lock.unlock().and(result)
        });
        result.map_err(|error| unusable(&self.folder, &error))
    }

    /// Applies what others have written. The position stays unset until the caller has succeeded too.
    fn catch_up(&mut self, world: &mut World) -> io::Result<(File, Position)> {
        let known = self.position.take();
        let mut reader = BufReader::new(OpenOptions::new().read(true).write(true).open(self.path())?);
        let mut line = Vec::new();
        reader.read_until(b'\n', &mut line)?;
        let Header { format, generation } = parse(&line)?;
        if format != FORMAT {
            return Err(io::Error::other(format!("{LOG_FILE} was written by another version of cloudlane")));
        }
        let mut offset = match known.filter(|known| known.generation == generation) {
            Some(known) => reader.seek(SeekFrom::Start(known.offset))?,
            None => {
                *world = World::default();
                reader.stream_position()?
            }
        };
        loop {
            line.clear();
            let length = reader.read_until(b'\n', &mut line)?;
            if !line.ends_with(b"\n") {
                return Ok((reader.into_inner(), Position { generation, offset }));
            }
            parse::<Vec<Change>>(&line)?.into_iter().for_each(|change| world.apply(change));
            offset = offset.saturating_add(length as u64);
        }
    }

    fn compact(&mut self, world: &World, now: Duration) -> io::Result<()> {
        let (draft, generation) = (self.path().with_extension("new"), Uuid::new_v4());
        let mut writer = BufWriter::new(create_private(&draft)?);
        writer.write_all(&line(&Header { format: FORMAT, generation })?)?;
        for change in world.snapshot(now) {
            writer.write_all(&line(&[change])?)?;
        }
        let mut file = writer.into_inner()?;
        file.sync_all()?;
        fs::rename(draft, self.path())?;
        self.position = Some(Position { generation, offset: file.stream_position()? });
        Ok(())
    }
}

/// Makes the folder, keeps it out of git since it holds secrets, and opens its lock file.
fn prepare(folder: &Path) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    let ignore = folder.join(".gitignore");
    if !fs::metadata(&ignore).is_ok_and(|metadata| metadata.len() > 0) {
        create_private(&ignore)?.write_all(b"*\n")?;
    }
    create_private(&folder.join("cloud.lock"))
}

fn create_private(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(true).open(path)
}

fn line(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}

fn parse<'a, T: Deserialize<'a>>(line: &'a [u8]) -> io::Result<T> {
    let mut reader = serde_json::Deserializer::from_slice(line);
    // A model that was just within the limit when sent is past it inside a change.
    reader.disable_recursion_limit();
    // The parser's own message could quote a secret.
    T::deserialize(&mut reader).map_err(|_| io::Error::other(format!("{LOG_FILE} is damaged")))
}

fn unusable(folder: &Path, error: &io::Error) -> Error {
    Error::failed(format!("cannot use the local cloud in {}: {error}", folder.display()))
        .help("check that the folder is writable; to start again with an empty cloud, delete it and the local state")
}
