//! XML as a list of its elements. No entity is expanded, but for XML's own five and those that number a character.

use crate::array::Fault;
use crate::config::text;
use crate::decode::encoded::text_of;
use encoding_rs::Encoding;
use quick_xml::Reader;
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesRef, Event};

const SAVE_AGAIN: &str = "correct the XML, or export it again";

struct Node {
    name: String,
    text: String,
    children: Vec<usize>,
}

/// The first node stands for the file.
pub struct Xml(Vec<Node>);

#[derive(Clone, Copy)]
pub struct Element<'a> {
    xml: &'a Xml,
    place: usize,
}

/// Unicode, or else the encoding that the file declares.
fn decode(file: &[u8]) -> Result<String, Fault> {
    let declared = || {
        let start = String::from_utf8_lossy(&file[..file.len().min(128)]);
        let Ok(Event::Decl(declaration)) = Reader::from_str(&start).read_event() else { return None };
        let encoding = Encoding::for_label(declaration.encoding()?.ok()?.as_bytes())?.output_encoding();
        encoding.decode_without_bom_handling_and_without_replacement(file).map(|text| text::tidy(&text))
    };
    text_of(file).or_else(|fault| declared().ok_or(fault))
}

fn referred_to(reference: &BytesRef) -> Result<String, Fault> {
    let character = reference.resolve_char_ref().map_err(|error| Fault::damaged(format!("{error}; {SAVE_AGAIN}")))?;
    character.map(String::from).or_else(|| resolve_xml_entity(reference).map(String::from)).ok_or_else(|| {
        let name: &str = reference;
        Fault::unsupported(format!("`&{name:.40};` is an entity, and those are never expanded; write its text instead"))
    })
}

impl Xml {
    pub fn parse(file: &[u8]) -> Result<Xml, Fault> {
        let text = decode(file)?;
        let mut reader = Reader::from_str(&text);
        reader.config_mut().expand_empty_elements = true;
        // Tools write a path such as `cats & dogs` as it is.
        reader.config_mut().allow_dangling_amp = true;
        let line = |position: u64| {
            format!("line {}", 1 + text.bytes().take(position as usize).filter(|&byte| byte == b'\n').count())
        };
        let node = |name: &str| Node { name: name.to_string(), text: String::new(), children: Vec::new() };
        let mut nodes = vec![node("")];
        let mut open = Vec::new();
        loop {
            let event = reader.read_event().map_err(|error| {
                Fault::damaged(format!("{error}; {SAVE_AGAIN}")).within(line(reader.error_position()))
            })?;
            let inner = open.last().copied().unwrap_or(0);
            let next = nodes.len();
            match event {
                Event::Start(start) => {
                    nodes[inner].children.push(next);
                    nodes.push(node(start.local_name().as_ref()));
                    open.push(next);
                }
                Event::End(_) => _ = open.pop(),
                Event::Text(part) => nodes[inner].text.push_str(&part),
                Event::CData(part) => nodes[inner].text.push_str(&part),
                Event::GeneralRef(reference) => {
                    let part = referred_to(&reference).map_err(|fault| fault.within(line(reader.buffer_position())))?;
                    nodes[inner].text.push_str(&part);
                }
                Event::Eof if open.is_empty() => return Ok(Xml(nodes)),
                Event::Eof => {
                    let name = &nodes[inner].name;
                    return Err(Fault::damaged(format!("it is cut short inside <{name:.40}>; {SAVE_AGAIN}")));
                }
                _ => {}
            }
        }
    }

    /// What holds the outermost elements.
    pub fn top(&self) -> Element<'_> {
        Element { xml: self, place: 0 }
    }
}

impl<'a> Element<'a> {
    /// Those directly inside it, in any letter case.
    pub fn children(self, name: &'a str) -> impl Iterator<Item = Element<'a>> {
        let Element { xml, place } = self;
        let named = xml.0[place].children.iter().filter(move |&&child| xml.0[child].name.eq_ignore_ascii_case(name));
        named.map(move |&place| Element { xml, place })
    }

    pub fn child(self, name: &'a str) -> Option<Element<'a>> {
        self.children(name).next()
    }

    /// A child's text, unless that is blank.
    pub fn text(self, name: &'a str) -> Option<&'a str> {
        self.child(name).map(|child| self.xml.0[child.place].text.trim()).filter(|text| !text.is_empty())
    }
}
