//! Which of a file's directories make the picture. Overviews, thumbnails and masks are no pages.

use super::codec::Codec;
use super::layout::{samples_of_page, size_of_page};
use super::levels::{MASK, MOST_DIRECTORIES, REDUCED};
use super::stack::Stack;
use super::tags::{self, TRANSPARENCY_MASK, broken};
use crate::array::Fault;
use crate::config::Pages;
use crate::decode::directory::{Dialect, Directory};
use crate::decode::reader::Reader;
use crate::graph::{counted, limits};
use std::collections::HashSet;

pub struct Choice {
    pub dialect: Dialect,
    /// The directories of the pages to read. There is at least one.
    pub offsets: Vec<u64>,
    /// So many of them in a row make one frame of a clip.
    pub per_frame: usize,
    /// What is left out without the config saying so.
    pub doubt: Option<String>,
}

struct Summary {
    offset: u64,
    size: [usize; 2],
    samples: usize,
    /// BitsPerSample and SampleFormat.
    number_type: [u64; 2],
    is_of_document: bool,
}

fn summary(directory: &Directory, offset: u64) -> Result<Option<Summary>, Fault> {
    if directory.is_cut_short {
        return Err(broken("it ends inside a directory"));
    }
    if directory.number(tags::NEW_SUBFILE_TYPE)?.unwrap_or(0) & (REDUCED | MASK) != 0
        || directory.number(tags::SUBFILE_TYPE)? == Some(2)
        || directory.number(tags::PHOTOMETRIC)? == Some(TRANSPARENCY_MASK)
    {
        return Ok(None);
    }
    let number_type =
        [directory.number(tags::BITS_PER_SAMPLE)?.unwrap_or(1), directory.number(tags::SAMPLE_FORMAT)?.unwrap_or(1)];
    let is_of_document = number_type[0] == 1 || directory.has(tags::PAGE_NUMBER);
    let size = size_of_page(directory)?;
    Ok(Some(Summary { offset, size, samples: samples_of_page(directory)?, number_type, is_of_document }))
}

/// Adds up to `most` pages to `found`, which keeps those that come before a fault.
fn walk(
    reader: &Reader,
    dialect: Dialect,
    mut offset: u64,
    most: usize,
    found: &mut Vec<Summary>,
) -> Result<(), Fault> {
    let mut seen = HashSet::new();
    // A damaged file's directories may form a loop.
    let mut is_new = |offset| seen.len() < MOST_DIRECTORIES && seen.insert(offset);
    while offset != 0 && found.len() < most && is_new(offset) {
        let directory = Directory::read(reader, dialect, offset)?;
        // Many writers do not mark their thumbnails.
        let is_reduced = |page: &Summary| {
            found.first().is_some_and(|first| page.size[0] < first.size[0] && page.size[1] < first.size[1])
        };
        found.extend(summary(&directory, offset)?.filter(|page| !is_reduced(page)));
        offset = directory.next;
    }
    Ok(())
}

/// ImageJ and tifffile may store a stack after the first page's pixels, with no directories for the rest.
fn is_stack_without_directories(directory: &Directory) -> bool {
    let description = directory.bytes(tags::IMAGE_DESCRIPTION).unwrap_or_default();
    let text = String::from_utf8_lossy(&description);
    let has_more = text.lines().any(|line| line.strip_prefix("images=").is_some_and(|count| count != "1"));
    let tells_of_stack = (text.starts_with("ImageJ=") && has_more) || text.contains("\"truncated\": true");
    let is_uncompressed = Codec::of(directory).is_ok_and(|codec| codec == Codec::None);
    tells_of_stack && is_uncompressed && samples_of_page(directory) == Ok(1)
}

fn stack_of(directory: &Directory) -> Option<Stack> {
    Stack::described(String::from_utf8_lossy(&directory.bytes(tags::IMAGE_DESCRIPTION).ok()?).trim_end_matches('\0'))
}

pub fn choose(reader: &Reader, pages: Option<Pages>, channels: usize) -> Result<Choice, Fault> {
    let (dialect, start) = Dialect::of(reader)?;
    let mut found = Vec::new();
    let most = match pages {
        Some(Pages::First) => 1,
        Some(Pages::Frames) => limits::FRAMES + 1,
        _ => limits::CHANNELS + 1,
    };
    let walked = walk(reader, dialect, start, most, &mut found);
    let Some(first) = found.first() else {
        // An overview or a mask in a file of its own is that file's picture.
        walked.and_then(|()| if start == 0 { Err(broken("it has no directory")) } else { Ok(()) })?;
        if Directory::read(reader, dialect, start)?.has(tags::SUB_DIRECTORIES) {
            return Err(Fault::unsupported(
                "it is a camera's raw file, with only a thumbnail that could be read; develop it",
            ));
        }
        return Ok(Choice { dialect, offsets: vec![start], per_frame: 1, doubt: None });
    };
    let samples: usize = found.iter().map(|page| page.samples).sum();
    let count =
        if found.len() > limits::CHANNELS { format!("over {}", limits::CHANNELS) } else { found.len().to_string() };
    let stack = if found.len() > 1 { stack_of(&Directory::read(reader, dialect, first.offset)?) } else { None };
    // Three grey pages may be a scan or a fax as well as red, green and blue, unless the file tells of a stack.
    let may_be_document = pages.is_none() && (first.is_of_document || (channels <= 4 && first.number_type[0] <= 8));
    let obstacle = match walked {
        Err(fault) if pages.is_some_and(|pages| pages != Pages::First) => return Err(fault),
        Err(_) => Some("a later page that is damaged or cut off".to_string()),
        Ok(()) if pages == Some(Pages::First) => None,
        Ok(()) if found.len() == 1 => is_stack_without_directories(&Directory::read(reader, dialect, first.offset)?)
            .then(|| "an ImageDescription that tells of pages without directories".to_string()),
        Ok(()) if found.iter().any(|page| (page.size, page.number_type) != (first.size, first.number_type)) => {
            Some(format!("{count} pages of different sizes or types"))
        }
        Ok(()) if pages == Some(Pages::Frames) => {
            found.iter().any(|page| page.samples != first.samples).then(|| "pages with different channels".to_string())
        }
        Ok(()) if may_be_document && (stack.is_none() || first.is_of_document) => {
            Some(format!("{count} pages, and does not say that they are channels"))
        }
        Ok(()) => (samples != channels)
            .then(|| format!("{count} pages with {} in all, and not {channels}", counted(samples, "channel"))),
    };
    match obstacle {
        Some(obstacle) if pages == Some(Pages::Frames) => Err(Fault::mismatch(format!(
            "its pages are to be frames, but it has {obstacle}; save each frame as a page of one size and type"
        ))),
        Some(obstacle) if pages == Some(Pages::Channels) => Err(Fault::mismatch(format!(
            "`pages` is `channels`, but it has {obstacle}; correct `channels` or the file, or set `pages: first`"
        ))),
        Some(obstacle) => {
            let doubt = format!(
                "has {obstacle}, so only its first page is read; set `pages: first` in `inputs` if that is meant, or \
                 `pages: channels` with their count in `channels`"
            );
            Ok(Choice { dialect, offsets: vec![first.offset], per_frame: 1, doubt: Some(doubt) })
        }
        None => match stack.filter(|stack| pages == Some(Pages::Frames) && stack.channels > 1 && first.samples == 1) {
            None => Ok(Choice {
                dialect,
                offsets: found.iter().map(|page| page.offset).collect(),
                per_frame: 1,
                doubt: None,
            }),
            Some(stack) if stack.channels != channels => Err(Fault::mismatch(format!(
                "each of its planes has {} channels, and not {channels}; correct `channels` in `inputs`",
                stack.channels
            ))),
            Some(stack) => {
                let order = stack.by_plane(found.len()).ok_or_else(|| broken("its pages do not fill its stack"))?;
                Ok(Choice {
                    dialect,
                    offsets: order.map(|page| found[page].offset).collect(),
                    per_frame: channels,
                    doubt: None,
                })
            }
        },
    }
}
