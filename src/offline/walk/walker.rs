//! Walks a folder, an archive or a single file, to any depth. Archives are streamed, also those within others.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::Path;

use super::packing::{Packing, Xz};
use super::readers::{Forward, Ration};
use crate::files::{Allowance, Fault, Limit, Size, peek};
use crate::model::Timestamp;
use crate::offline::paths;
use crate::progress;

const LARGEST_FILE: u64 = 4 << 30;
const LARGEST_UNPACKED: u64 = 64 << 30;
const LARGEST_TAR_HEADER: u64 = 64 << 10;
const LARGEST_ZIP_INDEX: u64 = 48 << 20;
/// A zip's index is at its end, so one from a pipe or within another archive is copied first.
const LARGEST_STREAMED_ZIP: u64 = 512 << 20;
const ZIP_IN_MEMORY: usize = 16 << 20;
const MOST_WRAPPERS_OF_A_FILE: usize = 2;
const MOST_WRAPPERS: usize = 3;
const MOST_ARCHIVES: usize = 3;
/// What it costs to look at a member, in bytes of text that could be parsed meanwhile.
const MEMBER_COST: usize = 512;

/// A file, or an archive of them.
#[derive(Clone, Copy, Default)]
pub struct Member<'p> {
    /// Within the input, and empty for the input itself.
    pub path: &'p str,
    /// 0 where it is not known.
    pub size: u64,
    /// When it was put into a tar archive that a collector may have written.
    pub packed: Option<Timestamp>,
    depth: Depth,
}

impl<'p> Member<'p> {
    pub fn at(path: &'p str) -> Self {
        Self {
            path,
            ..Self::default()
        }
    }

    pub fn is_the_input(&self) -> bool {
        self.path.is_empty()
    }
}

/// An error from any of these ends the audit.
pub trait Visitor {
    fn wants(&self, path: &str) -> bool {
        !paths::is_never_opened(path)
    }

    fn file(&mut self, file: Member<'_>, reader: &mut dyn Read) -> Result<(), String>;

    fn pass_over(&mut self, size: u64);

    /// A file or an archive that could not be opened or unpacked.
    fn unreadable(&mut self, path: &str, why: String) -> Result<(), String>;
}

/// Which of the two a failure is about.
enum Stop {
    Member(String),
    Audit(String),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Member(Fault::from(error).to_string())
    }
}

/// What a file lies within.
#[derive(Clone, Copy, Default)]
struct Depth {
    archives: usize,
    wrappers: usize,
    own_wrappers: usize,
}

struct Walk<'a> {
    allowance: &'a Allowance,
    visitor: &'a mut dyn Visitor,
}

pub fn walk(path: &Path, allowance: &Allowance, visitor: &mut dyn Visitor) -> Result<(), String> {
    if path == Path::new("-") {
        return walk_stream(&mut io::stdin().lock(), allowance, visitor);
    }
    let mut walk = Walk { allowance, visitor };
    if path.is_dir() {
        walk.folder(path, "")
    } else {
        let opened = walk.on_disk(path, "");
        walk.settle("", opened)
    }
}

pub fn walk_stream(
    reader: &mut dyn Read,
    allowance: &Allowance,
    visitor: &mut dyn Visitor,
) -> Result<(), String> {
    let mut walk = Walk { allowance, visitor };
    let read = walk.stream(&mut allowance.meter(reader), Member::default());
    walk.settle("", read)
}

fn over(limit: u64) -> Stop {
    Stop::Member(format!("it is over the limit of {}", Size(limit)))
}

fn within(archive: &str, name: &str) -> String {
    let parts = archive.split('/').chain(name.split(['/', '\\']));
    parts
        .filter(|part| !matches!(*part, "" | "."))
        .collect::<Vec<_>>()
        .join("/")
}

impl Walk<'_> {
    fn settle(&mut self, path: &str, outcome: Result<(), Stop>) -> Result<(), String> {
        self.allowance.check().map_err(|fault| fault.to_string())?;
        match outcome {
            Ok(()) => Ok(()),
            Err(Stop::Member(why)) => self.visitor.unreadable(path, why),
            Err(Stop::Audit(why)) => Err(why),
        }
    }

    fn is_wanted(&mut self, path: &str, size: u64) -> bool {
        progress::show(|| format!("Reading {}", path.rsplit('/').next().unwrap_or(path)));
        let is_wanted = self.visitor.wants(path);
        if !is_wanted {
            self.visitor.pass_over(size);
        }
        is_wanted
    }

    fn count_member(&self, name: &[u8]) -> Result<(), Stop> {
        let spent = self.allowance.spend(MEMBER_COST + name.len());
        spent.map_err(|fault| Stop::Audit(fault.to_string()))
    }

    /// Links are not followed: a folder from somebody else must not lead to other files.
    fn folder(&mut self, folder: &Path, prefix: &str) -> Result<(), String> {
        let unreadable = |error: io::Error| format!("cannot read {}: {error}", folder.display());
        let mut entries = std::fs::read_dir(folder)
            .and_then(Iterator::collect::<io::Result<Vec<_>>>)
            .map_err(unreadable)?;
        entries.sort_by_cached_key(std::fs::DirEntry::file_name);
        for entry in entries {
            let path = within(prefix, &entry.file_name().to_string_lossy());
            let about = entry.metadata().map_err(unreadable)?;
            if about.is_dir() {
                self.folder(&entry.path(), &path)?;
            } else if !about.is_file() {
                self.visitor.pass_over(0);
            } else if self.is_wanted(&path, about.len()) {
                let opened = self.on_disk(&entry.path(), &path);
                self.settle(&path, opened)?;
            }
        }
        Ok(())
    }

    /// An archive on disk is read only where it is needed.
    fn on_disk(&mut self, place: &Path, path: &str) -> Result<(), Stop> {
        let mut file = File::open(place)?;
        let about = file.metadata()?;
        let mut packing = Packing::None;
        if about.is_file() {
            packing = Packing::of(&peek(&mut file, Packing::HEAD)?);
            file.rewind()?;
        }
        let mut file = BufReader::new(self.allowance.meter(file));
        match packing {
            Packing::Zip => self.zip(file, path, Depth::default()),
            Packing::Tar => self.tar(file, path, Depth::default()),
            _ => self.stream(
                &mut file,
                Member {
                    size: about.len(),
                    ..Member::at(path)
                },
            ),
        }
    }

    fn stream(&mut self, reader: &mut dyn Read, member: Member<'_>) -> Result<(), Stop> {
        let Member {
            path, size, depth, ..
        } = member;
        let head = peek(reader, Packing::HEAD)?;
        let packing = Packing::of(&head);
        let whole = Cursor::new(head).chain(reader);
        match packing {
            Packing::Gzip => self.unwrap(&mut flate2::read::MultiGzDecoder::new(whole), member),
            Packing::Xz => self.unwrap(&mut Xz::new(whole), member),
            Packing::Tar => self.tar(
                Forward::new(Limit::new(whole, LARGEST_UNPACKED)),
                path,
                depth,
            ),
            Packing::Zip if size > LARGEST_STREAMED_ZIP => Err(over(LARGEST_STREAMED_ZIP)),
            Packing::Zip => {
                let mut copy = tempfile::spooled_tempfile(ZIP_IN_MEMORY);
                io::copy(&mut Limit::new(whole, LARGEST_STREAMED_ZIP), &mut copy)?;
                self.zip(BufReader::new(copy), path, depth)
            }
            Packing::Other(name, command) => Err(Stop::Member(format!(
                "it is a {name} file, which is not read; unpack it: {command}"
            ))),
            Packing::None if size > LARGEST_FILE && depth.own_wrappers == 0 => {
                Err(over(LARGEST_FILE))
            }
            Packing::None => {
                let mut file = Limit::new(whole, LARGEST_FILE);
                self.visitor.file(member, &mut file).map_err(Stop::Audit)
            }
        }
    }

    fn unwrap(&mut self, unpacked: &mut dyn Read, mut member: Member<'_>) -> Result<(), Stop> {
        member.depth = member.depth.inside_wrapper()?;
        self.stream(&mut self.allowance.meter_unpacked(unpacked), member)
    }

    fn member(&mut self, reader: &mut dyn Read, member: Member<'_>) -> Result<(), Stop> {
        let read = self.stream(reader, member);
        self.settle(member.path, read).map_err(Stop::Audit)
    }

    fn tar(&mut self, reader: impl Read + Seek, path: &str, depth: Depth) -> Result<(), Stop> {
        let depth = depth.inside_archive()?;
        let headers = Ration::new("a header in it", LARGEST_TAR_HEADER);
        let mut archive = tar::Archive::new(headers.on(reader));
        let mut entries = archive.entries_with_seek()?;
        // Collectors write no entries for folders, and `tar` does. A file's time is lost when it is copied.
        let mut is_repacked = false;
        while let Some(entry) = headers.during(|| entries.next()) {
            let mut entry = entry.map_err(tar_error)?;
            let (name, size) = (entry.path_bytes(), entry.size());
            self.count_member(&name)?;
            if entry.raw_file_position().saturating_add(size) > LARGEST_UNPACKED {
                return Err(over(LARGEST_UNPACKED));
            }
            let name = within(path, &String::from_utf8_lossy(&name));
            let kind = entry.header().entry_type();
            if kind.is_dir() {
                is_repacked = true;
            } else if !kind.is_file() || name.is_empty() {
                self.visitor.pass_over(size);
            } else if self.is_wanted(&name, size) {
                let packed = if is_repacked {
                    None
                } else {
                    time_of(entry.header())
                };
                self.member(
                    &mut entry,
                    Member {
                        path: &name,
                        size,
                        packed,
                        depth,
                    },
                )?;
            }
        }
        // A whole archive ends in two empty blocks, of which the reader took one. Reading on also checks the checksum.
        match io::copy(&mut archive.into_inner(), &mut io::sink())? {
            0 => Err(io::Error::from(io::ErrorKind::UnexpectedEof).into()),
            _ => Ok(()),
        }
    }

    fn zip(&mut self, reader: impl Read + Seek, path: &str, depth: Depth) -> Result<(), Stop> {
        let depth = depth.inside_archive()?;
        let index = Ration::new("its index", LARGEST_ZIP_INDEX);
        let mut archive = index.during(|| zip::ZipArchive::new(index.on(reader))).map_err(|error| {
            Stop::Member(format!(
                "its index cannot be read ({error}): it is truncated, or the index is over the limit of {}; copy it again, or unpack it",
                Size(LARGEST_ZIP_INDEX)
            ))
        })?;
        for number in 0..archive.len() {
            let name = archive.name_for_index(number).unwrap_or_default();
            self.count_member(name.as_bytes())?;
            let (is_folder, name) = (name.ends_with(['/', '\\']), within(path, name));
            let size = archive.by_index_raw(number).map_or(0, |file| file.size());
            if is_folder || name.is_empty() || !self.is_wanted(&name, size) {
                continue;
            }
            match archive.by_index(number) {
                Ok(file) if !file.is_file() => self.visitor.pass_over(0),
                Ok(file) => {
                    let member = Member {
                        size,
                        depth,
                        ..Member::at(&name)
                    };
                    self.member(&mut self.allowance.meter_unpacked(file), member)?
                }
                Err(error) => {
                    let why =
                        format!("it cannot be unpacked here ({error}); unzip the archive first");
                    self.visitor.unreadable(&name, why).map_err(Stop::Audit)?;
                }
            }
        }
        Ok(())
    }
}

impl Depth {
    fn inside_wrapper(self) -> Result<Self, Stop> {
        if self.own_wrappers >= MOST_WRAPPERS_OF_A_FILE || self.wrappers >= MOST_WRAPPERS {
            return Err(Stop::Member(format!(
                "it is compressed more than {MOST_WRAPPERS_OF_A_FILE} times over; unpack it first"
            )));
        }
        Ok(Self {
            wrappers: self.wrappers + 1,
            own_wrappers: self.own_wrappers + 1,
            ..self
        })
    }

    fn inside_archive(self) -> Result<Self, Stop> {
        if self.archives >= MOST_ARCHIVES {
            return Err(Stop::Member(format!(
                "it is past the limit of {MOST_ARCHIVES} archives within each other; unpack it first"
            )));
        }
        Ok(Self {
            archives: self.archives + 1,
            own_wrappers: 0,
            ..self
        })
    }
}

fn time_of(header: &tar::Header) -> Option<Timestamp> {
    Timestamp::from_second(header.mtime().ok()?.try_into().ok()?).ok()
}

/// The tar reader gives its own errors no kind.
fn tar_error(error: io::Error) -> Stop {
    let words = error.to_string();
    if error.kind() == io::ErrorKind::Other && !words.contains("limit") {
        let words = crate::model::text::clip(&words);
        return Stop::Member(format!(
            "it is truncated or damaged ({words}); copy it again"
        ));
    }
    error.into()
}
