//! URLs in text that is shown or stored. A password or a query may be all that guards the data.

use std::borrow::Cow;

/// What stands in their place.
pub const HIDDEN: &str = "***";

/// The scheme of a URL. One letter would be a Windows drive.
pub fn scheme_of(text: &str) -> Option<&str> {
    let scheme = &text[..text.find(|letter| !is_of_scheme(letter))?];
    (scheme.len() > 1 && text[scheme.len()..].starts_with("://")).then_some(scheme)
}

fn is_of_scheme(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '+' | '-' | '.' | '_')
}

/// How much of `text` may belong to a URL, without the punctuation of the sentence around it.
fn word_len(text: &str) -> usize {
    let end = text.find(|letter: char| letter.is_whitespace() || matches!(letter, '`' | '"')).unwrap_or(text.len());
    text[..end].trim_end_matches([':', ',', ';', '.', '\'', ')', '}', ']']).len()
}

fn hide_in_line(line: &str, shown: &mut String) {
    let mut rest = line;
    let mut follows_url = false;
    // Where the web's URL that began last ends, as the length of what follows it.
    let mut after_web_url = usize::MAX;
    while let Some(at) = rest.find([':', '?']) {
        let (before, after) = rest.split_at(at + 1);
        shown.push_str(before);
        rest = after;
        if let Some(address) = after.strip_prefix("//").filter(|_| before.ends_with(':')) {
            follows_url = true;
            let is_web = ["http:", "https:"].iter().any(|scheme| before.to_ascii_lowercase().ends_with(scheme));
            let url = &address[..word_len(address)];
            after_web_url = if is_web { address.len() - url.len() } else { usize::MAX };
            let authority = url.split(['/', '?']).next().unwrap_or_default();
            // Azure writes `container@account`.
            if let Some((user, _)) = authority.rsplit_once('@').filter(|(user, _)| is_web || user.contains(':')) {
                shown.extend(["//", HIDDEN]);
                rest = &address[user.len()..];
            }
        } else if before.ends_with('?') && follows_url {
            // Elsewhere a question mark is also a pattern's.
            let query = &after[..word_len(after)];
            if query.contains('=') || after.len() > after_web_url {
                shown.push_str(HIDDEN);
                rest = &after[query.len()..];
            }
        }
    }
    shown.push_str(rest);
}

/// With `HIDDEN` for each URL's password and query.
pub fn without_secrets(text: &str) -> Cow<'_, str> {
    if !text.contains("://") {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    text.split_inclusive('\n').for_each(|line| hide_in_line(line, &mut shown));
    shown.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passwords_and_queries_are_hidden_and_nothing_else() {
        for (text, shown) in [
            ("https://me:pw@host/a.png?sig=1&b=2: it is empty", "https://***@host/a.png?***: it is empty"),
            ("{input: \"http://host/a b.tar?sig=1\", x: 1}", "{input: \"http://host/a b.tar?***\", x: 1}"),
            ("http://host/t.csv, line 2: `a.png?sig=1`: gone", "http://host/t.csv, line 2: `a.png?***`: gone"),
            ("http://host/a?token is it `a?b`?", "http://host/a?*** is it `a?b`?"),
            ("s3://bucket/train-??.tar and az://box@account/a", "s3://bucket/train-??.tar and az://box@account/a"),
            ("s3://bucket/a\nimg.php?id=3.jpg", "s3://bucket/a\nimg.php?id=3.jpg"),
        ] {
            assert_eq!(without_secrets(text), shown);
        }
    }
}
