//! The keys of `data` that say which samples there are.

use crate::graph::Problem;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const PERCENT: &str = r"^(100(\.0+)?|[0-9]{1,2}(\.[0-9]+)?) ?%$";

/// Which part of the samples is used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Split {
    /// Short for `part`.
    Part(#[schemars(inner(pattern(PERCENT)))] [String; 2]),
    /// A part or folds, and what stays together.
    Options(SplitOptions),
}

/// A part of a fixed pseudo-random order of the samples. It never depends on the seed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SplitOptions {
    /// Where it starts and ends, as in `[0%, 80%]`.
    #[schemars(inner(pattern(PERCENT)))]
    pub part: Option<[String; 2]>,
    /// In place of `part`: the order is cut into so many.
    #[schemars(range(min = 2, max = 1 << 24))]
    pub folds: Option<usize>,
    /// The fold that is used, counted from 0.
    pub fold: Option<usize>,
    /// The fold that is left out, counted from 0.
    pub except: Option<usize>,
    /// What keeps samples together: `name`, `folder`, `row` for nothing, a column, or a `pattern`. Default: `name`.
    /// With `listing` each stands alone, by what its input lists for it.
    pub by: Option<SplitBy>,
    /// Each value of this column or label is split in the same proportion.
    #[schemars(length(min = 1))]
    pub stratify: Option<String>,
}

/// What keeps samples on one side of a split.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum SplitBy {
    /// `name`, `folder`, `row`, `listing`, or a column.
    Word(#[schemars(length(min = 1))] String),
    /// A pattern, or a column whose name is one of those words.
    Options(SplitByOptions),
}

/// Where a sample's group is written.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SplitByOptions {
    /// A regular expression. Its first group, or else all that it matches in the sample's name, names the group.
    pub pattern: Option<String>,
    /// A column, whatever its name.
    pub column: Option<String>,
}

/// A [`SplitBy`], whichever way it was written.
#[doc(hidden)]
#[derive(Clone, Copy, PartialEq)]
pub enum Grouping<'a> {
    Name,
    Folder,
    Row,
    Listing,
    Column(&'a str),
    Pattern(&'a str),
}

/// What a column must hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Condition {
    /// This value.
    Is(Scalar),
    /// One of these.
    OneOf(#[schemars(length(min = 1))] Vec<Scalar>),
    /// A number within bounds.
    Within(Bounds),
}

/// The value of a cell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Scalar {
    /// Also 1 or 0.
    Truth(bool),
    /// In any spelling.
    Number(#[schemars(with = "f64")] serde_json::Number),
    /// A word, or the name of a class.
    Text(String),
}

/// Both ends are allowed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Bounds {
    /// The lowest number.
    pub min: Option<f64>,
    /// The highest number.
    pub max: Option<f64>,
}

#[doc(hidden)]
impl Split {
    pub fn options(&self) -> SplitOptions {
        match self {
            Split::Part(part) => SplitOptions { part: Some(part.clone()), ..SplitOptions::default() },
            Split::Options(options) => options.clone(),
        }
    }
}

#[doc(hidden)]
impl SplitOptions {
    fn percents(&self) -> Option<[f64; 2]> {
        let [start, end] = self.part.as_ref()?.each_ref().map(|end| end.trim_end_matches([' ', '%']).parse().ok());
        Some([start?, end?])
    }

    /// Whether it keeps this place of an order of this length.
    pub fn takes(&self, place: usize, len: usize) -> bool {
        self.range(len).contains(&place) != self.except.is_some()
    }

    /// Where the part or the fold lies in an order of this length. With `except`, the rest is used.
    fn range(&self, len: usize) -> std::ops::Range<usize> {
        let [start, end] = match (self.percents(), self.folds, self.fold.or(self.except)) {
            (Some(percents), ..) => percents.map(|percent| (len as f64 * percent / 100.0).round() as usize),
            (_, Some(folds), Some(fold)) => [fold, fold + 1].map(|edge| (len * edge + folds / 2) / folds),
            _ => [0, len],
        };
        start..end
    }

    pub fn grouping(&self) -> Grouping<'_> {
        match &self.by {
            None => Grouping::Name,
            Some(SplitBy::Word(word)) => match word.as_str() {
                "name" => Grouping::Name,
                "folder" => Grouping::Folder,
                "row" => Grouping::Row,
                "listing" => Grouping::Listing,
                column => Grouping::Column(column),
            },
            Some(SplitBy::Options(SplitByOptions { pattern: Some(pattern), .. })) => Grouping::Pattern(pattern),
            Some(SplitBy::Options(options)) => Grouping::Column(options.column.as_deref().unwrap_or_default()),
        }
    }

    pub(super) fn check(&self) -> Option<Problem> {
        let chosen = [self.fold, self.except].iter().flatten().count();
        match (self.percents(), self.folds, chosen) {
            (Some([start, end]), None, 0) if start >= end => {
                return Some(Problem::new("the split is empty", "write `[start, end]`, as in `[0%, 70%]`"));
            }
            (Some(_), None, 0) => {}
            (None, Some(folds), 1) => {
                if let Some(fold) = self.fold.or(self.except).filter(|&fold| fold >= folds) {
                    let key = if self.fold.is_some() { "fold" } else { "except" };
                    let fix = format!("count them from 0 to {}", folds - 1);
                    return Some(Problem::new(format!("there is no fold {fold}"), fix).at(key));
                }
            }
            _ => {
                let fix = "give `part`, or `folds` with one of `fold` and `except`; `null` removes an inherited one";
                return Some(Problem::new("the split does not name one part", fix));
            }
        }
        let Some(SplitBy::Options(SplitByOptions { pattern, column })) = &self.by else { return None };
        if pattern.is_some() == column.is_some() {
            return Some(Problem::new("`by` needs one of `pattern` and `column`", "give just one").at("by"));
        }
        let error = regex_lite::Regex::new(pattern.as_ref()?).err()?;
        Some(Problem::new(format!("this is no regular expression: {error}"), "correct it").at("pattern").at("by"))
    }
}
