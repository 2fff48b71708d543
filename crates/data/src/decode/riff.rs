//! The container of a WebP.

/// The name and the content of each whole chunk.
pub fn chunks(file: &[u8]) -> impl Iterator<Item = (&[u8; 4], &[u8])> {
    let mut rest = file.get(12..).unwrap_or_default();
    std::iter::from_fn(move || {
        let (name, tail) = rest.split_first_chunk::<4>()?;
        let (len, tail) = tail.split_first_chunk()?;
        let (content, tail) = tail.split_at_checked(u32::from_le_bytes(*len) as usize)?;
        rest = tail.get(content.len() % 2..).unwrap_or_default();
        Some((name, content))
    })
}
