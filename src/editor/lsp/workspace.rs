//! The files that are open, and which of them need checking.

use super::text::{Encoding, Text};
use super::{recognise, uri};
use crate::config::language::Language;
use crate::config::load::analysis::{Analysis, analyse};
use crate::config::load::files::{Unsaved, identity};
use indexmap::IndexMap;
use lsp_types::Uri;
use std::path::{Path, PathBuf};

pub struct Document {
    pub uri: Uri,
    pub path: PathBuf,
    pub identity: PathBuf,
    pub version: i32,
    pub text: Text,
    /// Once true it stays so, whatever half-typed states follow.
    pub is_config: bool,
    /// The identities of the files that its last check read.
    reads: Vec<PathBuf>,
    needs_check: bool,
}

/// One of the files of a config, open or not.
pub struct File {
    pub uri: Uri,
    pub identity: PathBuf,
    pub text: Text,
}

pub struct Workspace {
    pub language: Language,
    pub encoding: Encoding,
    /// A file that an open one inherits has changed.
    pub has_changed_base: bool,
    /// The editor runs yaml-language-server too.
    is_beside_schema: bool,
    /// By URI.
    documents: IndexMap<String, Document>,
}

impl Workspace {
    pub fn new(language: Language, is_beside_schema: bool) -> Workspace {
        let encoding = Encoding::default();
        Workspace { language, encoding, has_changed_base: false, is_beside_schema, documents: IndexMap::new() }
    }

    pub fn document(&self, uri: &Uri) -> Option<&Document> {
        self.documents.get(uri.as_str())
    }

    pub fn open(&mut self, uri: Uri, version: i32, text: &str) {
        let path = uri::to_path(&uri);
        let document = Document {
            uri: uri.clone(),
            identity: identity(&path),
            path,
            version,
            text: Text::new("", self.encoding),
            is_config: false,
            reads: Vec::new(),
            needs_check: false,
        };
        self.documents.insert(uri.as_str().to_string(), document);
        self.change(&uri, version, text);
    }

    pub fn change(&mut self, uri: &Uri, version: i32, text: &str) {
        let Some(document) = self.documents.get_mut(uri.as_str()) else { return };
        document.version = version;
        document.text = Text::new(text, self.encoding);
        document.is_config =
            document.is_config || recognise::is_config(&document.path, &document.text.content, &self.language);
        document.needs_check = document.is_config;
        let changed = document.identity.clone();
        self.recheck_heirs(&changed);
    }

    pub fn close(&mut self, uri: &Uri) -> Option<Document> {
        let document = self.documents.shift_remove(uri.as_str())?;
        // What is on disk counts again.
        self.recheck_heirs(&document.identity);
        Some(document)
    }

    pub fn change_on_disk(&mut self, uri: &Uri) {
        self.recheck_heirs(&identity(&uri::to_path(uri)));
    }

    fn recheck_heirs(&mut self, changed: &PathBuf) {
        for document in self.documents.values_mut() {
            if document.identity != *changed && document.reads.contains(changed) {
                document.needs_check = true;
                self.has_changed_base = true;
            }
        }
    }

    pub fn take_unchecked(&mut self) -> Vec<Uri> {
        let take = |document: &mut Document| std::mem::take(&mut document.needs_check).then(|| document.uri.clone());
        self.documents.values_mut().filter_map(take).collect()
    }

    pub fn note_reads(&mut self, uri: &Uri, files: Vec<PathBuf>) {
        if let Some(document) = self.documents.get_mut(uri.as_str()) {
            document.reads = files;
        }
    }

    pub fn analyse(&self, document: &Document) -> Analysis {
        self.analyse_with(document, &document.identity, &document.text.content)
    }

    /// As if the file `changed`, which is the document or one that it inherits, had this text.
    pub fn analyse_with(&self, document: &Document, changed: &Path, text: &str) -> Analysis {
        let mut unsaved: Unsaved =
            self.documents.values().map(|open| (open.identity.clone(), open.text.content.clone())).collect();
        unsaved.insert(changed.to_path_buf(), text.into());
        analyse(&document.path, unsaved, self.language.clone())
    }

    /// The file that an analysis names.
    pub fn file(&self, analysis: &Analysis, name: &str) -> Option<File> {
        let identity = identity(Path::new(name));
        if let Some(open) = self.documents.values().find(|open| open.identity == identity) {
            return Some(File { uri: open.uri.clone(), identity, text: open.text.clone() });
        }
        let (_, text) = analysis.texts.iter().find(|(other, _)| other == name)?;
        Some(File { uri: uri::from_path(&identity)?, identity, text: Text::new(text, self.encoding) })
    }

    /// Whether another server already checks, completes and explains this file's structure.
    pub fn leaves_to_schema(&self, document: &Document) -> bool {
        self.is_beside_schema && recognise::links_schema(&document.path, &document.text.content)
    }
}
