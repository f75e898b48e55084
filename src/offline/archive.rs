//! Walks a folder, an archive or a single file. Formats are told by content, and archives are streamed.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::Path;

use super::layout;
use crate::files::{Limit, peek};
use crate::progress;

const DEEPEST_FOLDER: usize = 16;
const MOST_WRAPPERS: usize = 2;
const LARGEST_UNPACKED: u64 = 64 << 30;
/// A zip's index is at its end, so one from a pipe must be held in memory.
const LARGEST_PIPED_ZIP: u64 = 512 << 20;
const ZIP: &[u8] = b"PK\x03\x04";

/// Gets each file worth reading, with its path inside the folder or archive if there is one.
pub type Take<'a> = dyn FnMut(Option<&str>, &mut dyn Read) -> Result<(), String> + 'a;

pub fn walk(path: &Path, take: &mut Take<'_>) -> Result<(), String> {
    if path == Path::new("-") {
        return stream(&mut io::stdin().lock(), None, 0, take);
    }
    if path.is_dir() {
        return folder(path, "", 0, take);
    }
    let mut file = File::open(path).map_err(|error| error.to_string())?;
    if file.metadata().is_ok_and(|it| it.is_file()) {
        let is_zip = peek(&mut file, ZIP.len()).map_err(|error| error.to_string())? == ZIP;
        file.rewind().map_err(|error| error.to_string())?;
        if is_zip {
            return zip(BufReader::new(file), take);
        }
    }
    stream(&mut BufReader::with_capacity(1 << 16, file), None, 0, take)
}

fn damaged(error: impl std::fmt::Display) -> String {
    format!("it is truncated or damaged ({error}); copy it again")
}

fn stream(
    reader: &mut dyn Read,
    inner: Option<&str>,
    wrappers: usize,
    take: &mut Take<'_>,
) -> Result<(), String> {
    let head = peek(reader, 512).map_err(damaged)?;
    let is_tar = head.get(257..262) == Some(b"ustar");
    let (is_gzip, is_xz, is_zip) = (
        head.starts_with(&[0x1f, 0x8b]),
        head.starts_with(b"\xfd7zXZ\0"),
        head.starts_with(ZIP),
    );
    let mut whole = Cursor::new(head).chain(reader);
    if (is_gzip || is_xz) && wrappers >= MOST_WRAPPERS {
        Err(format!(
            "it is compressed more than {MOST_WRAPPERS} times over; unpack it first"
        ))
    } else if is_gzip {
        stream(
            &mut flate2::read::MultiGzDecoder::new(whole),
            inner,
            wrappers + 1,
            take,
        )
    } else if is_xz {
        stream(
            &mut lzma_rust2::XzReader::new(whole, true),
            inner,
            wrappers + 1,
            take,
        )
    } else if is_tar && inner.is_none() {
        tar(&mut Limit::new(whole, LARGEST_UNPACKED), take)
    } else if is_zip && inner.is_none() {
        let mut bytes = Vec::new();
        Limit::new(whole, LARGEST_PIPED_ZIP)
            .read_to_end(&mut bytes)
            .map_err(|error| error.to_string())?;
        zip(Cursor::new(bytes), take)
    } else {
        take(inner, &mut whole)
    }
}

fn member(name: &str, reader: &mut dyn Read, take: &mut Take<'_>) -> Result<(), String> {
    stream(reader, Some(name), MOST_WRAPPERS - 1, take).map_err(|why| format!("{name}: {why}"))
}

fn is_wanted(name: &str) -> bool {
    progress::show(|| format!("Reading {}", name.rsplit('/').next().unwrap_or(name)));
    layout::classify(name).is_some()
}

fn tar(reader: &mut dyn Read, take: &mut Take<'_>) -> Result<(), String> {
    let mut archive = tar::Archive::new(reader);
    for entry in archive.entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        if entry.header().entry_type().is_file() && is_wanted(&name) {
            member(&name, &mut entry, take)?;
        }
    }
    // A whole archive ends in two empty blocks, of which the reader took one. Reading on also checks the checksum.
    match io::copy(archive.into_inner(), &mut io::sink()).map_err(damaged)? {
        0 => Err(damaged("no end marker")),
        _ => Ok(()),
    }
}

fn zip(reader: impl Read + Seek, take: &mut Take<'_>) -> Result<(), String> {
    let mut archive = zip::ZipArchive::new(reader).map_err(damaged)?;
    for index in 0..archive.len() {
        let Some(name) = archive
            .name_for_index(index)
            .filter(|name| is_wanted(name))
            .map(str::to_owned)
        else {
            continue;
        };
        let mut file = archive
            .by_index(index)
            .map_err(|error| format!("{name}: {error}"))?;
        if file.is_file() {
            member(&name, &mut file, take)?;
        }
    }
    Ok(())
}

/// Links are not followed: a folder from somebody else must not lead to other files.
fn folder(path: &Path, prefix: &str, depth: usize, take: &mut Take<'_>) -> Result<(), String> {
    let unreadable = |error: io::Error| format!("cannot read {}: {error}", path.display());
    let mut entries = std::fs::read_dir(path)
        .and_then(Iterator::collect::<io::Result<Vec<_>>>)
        .map_err(unreadable)?;
    entries.sort_by_key(std::fs::DirEntry::file_name);
    for entry in entries {
        let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
        let kind = entry.file_type().map_err(unreadable)?;
        if kind.is_dir() && depth < DEEPEST_FOLDER {
            folder(&entry.path(), &format!("{name}/"), depth + 1, take)?;
        } else if kind.is_file() && is_wanted(&name) {
            let file = File::open(entry.path()).map_err(|error| format!("{name}: {error}"))?;
            member(&name, &mut BufReader::new(file), take)?;
        }
    }
    Ok(())
}
