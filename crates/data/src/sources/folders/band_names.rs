//! What a file's name says of its band and its resolution.

/// What may stand between a scene's name and its band's.
pub const SEPARATORS: &[u8] = b"_-. /";

/// What precedes a closing `10m`, and that number.
fn split_metres(name: &[u8]) -> Option<(&[u8], u32)> {
    let name = name.strip_suffix(b"m")?;
    let (before, digits) = name.split_at(name.iter().rposition(|byte| !byte.is_ascii_digit())? + 1);
    Some((before, str::from_utf8(digits).ok()?.parse().ok()?))
}

/// `b11` is no file of the band `1`, nor `infrared` of `red`.
fn without_band<'a>(stem: &'a [u8], band: &str) -> Option<&'a [u8]> {
    let runs_on = |(last, first): (&u8, u8)| {
        [u8::is_ascii_digit, u8::is_ascii_alphabetic].iter().any(|is_such| is_such(last) && is_such(&first))
    };
    stem.strip_suffix(band.as_bytes()).filter(|before| !before.last().zip(band.bytes().next()).is_some_and(runs_on))
}

/// What precedes the band in a name without its suffix, if it has the band. Also the metres that follow, as in `B04_10m`.
pub fn before_band<'a>(stem: &'a [u8], band: &str) -> Option<(&'a [u8], Option<u32>)> {
    without_band(stem, band).map(|before| (before, None)).or_else(|| {
        let (before, metres) = split_metres(stem)?;
        let (_, before) = before.split_last().filter(|(last, _)| SEPARATORS.contains(last))?;
        Some((without_band(before, band)?, Some(metres)))
    })
}

/// The path without a last folder such as `R10m`, and that folder's metres.
pub fn without_resolution_folder(path: &[u8]) -> Option<(Vec<u8>, u32)> {
    let slash = path.iter().rposition(|&byte| byte == b'/')?;
    let (before, metres) = split_metres(&path[..slash])?;
    let above = before.strip_suffix(b"R").filter(|above| above.last().is_none_or(|&last| last == b'/'))?;
    Some(([above, &path[slash + 1..]].concat(), metres))
}
