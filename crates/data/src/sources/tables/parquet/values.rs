//! The decoded values of some pages, and the cell of each row in them.

use super::chunk::{damaged, fault_of};
use crate::array::Fault;
use crate::graph::limits;
use crate::sources::tables::cell::TableCell;
use parquet::basic::{ConvertedType, LogicalType, Repetition, Type as Physical};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{
    BoolType, ByteArray, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType, Int32Type, Int64Type,
};
use parquet::errors::ParquetError;
use parquet::schema::types::{ColumnDescPtr, Type};
use std::collections::VecDeque;

/// A column of values at the end of a path through structs and lists.
pub struct Leaf {
    pub about: ColumnDescPtr,
    /// The path without the groups that only make lists, as in `objects.bbox`.
    pub name: String,
    /// For each list around it, the outermost first: the definition level from which that list has an item.
    lists: Vec<i16>,
}

impl Leaf {
    pub fn new(about: ColumnDescPtr, mut node: &Type) -> Leaf {
        let mut names = Vec::new();
        let mut lists = Vec::new();
        let mut level = 0;
        let mut wrappers = 0;
        for part in about.path().parts() {
            let Some(child) = node.get_fields().iter().find(|child| child.name() == part) else { break };
            let info = child.get_basic_info();
            level += i16::from(info.repetition() != Repetition::REQUIRED);
            lists.extend((info.repetition() == Repetition::REPEATED).then_some(level));
            names.extend((wrappers == 0).then_some(part.as_str()));
            wrappers = match wrappers {
                _ if info.converted_type() == ConvertedType::LIST => 2,
                2 if child.is_group() && child.get_fields().len() == 1 => 1,
                _ => 0,
            };
            node = child;
        }
        Leaf { name: names.join("."), lists, about: about.clone() }
    }

    pub fn is_flat(&self) -> bool {
        self.lists.is_empty()
    }

    pub fn is_binary(&self) -> bool {
        self.about.physical_type() == Physical::BYTE_ARRAY && self.about.converted_type() == ConvertedType::NONE
    }
}

struct Queue(VecDeque<Page>);

impl Iterator for Queue {
    type Item = Result<Page, ParquetError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.pop_front().map(Ok)
    }
}

impl PageReader for Queue {
    fn get_next_page(&mut self) -> Result<Option<Page>, ParquetError> {
        Ok(self.0.pop_front())
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>, ParquetError> {
        let about = |page: &Page| PageMetadata {
            num_rows: None,
            num_levels: Some(page.num_values() as usize),
            is_dict: page.is_dictionary_page(),
        };
        Ok(self.0.front().map(about))
    }

    fn skip_next_page(&mut self) -> Result<(), ParquetError> {
        self.get_next_page().map(drop)
    }
}

enum Items {
    Whole(Vec<i64>),
    Real(Vec<f64>),
    Arrays(Vec<ByteArray>),
    Cells(Vec<TableCell<'static>>),
}

/// `digits`, of which the last `scale` are decimals. A whole number past int64 keeps its digits as text.
fn unscaled(digits: i128, scale: i32) -> TableCell<'static> {
    match i64::try_from(digits) {
        _ if scale != 0 => TableCell::Real(digits as f64 / libm::pow(10.0, scale.into())),
        Ok(whole) => TableCell::Whole(whole),
        Err(_) => TableCell::Text(digits.to_string().into()),
    }
}

#[derive(Default)]
struct Levels {
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
}

pub struct Values {
    items: Items,
    levels: Levels,
    /// Each row's first level and first item. Empty if each row is one item.
    starts: Vec<[u32; 2]>,
    pub rows: usize,
    pub bytes: usize,
}

fn read_all<T: DataType, V>(
    leaf: &Leaf,
    pages: Vec<Page>,
    rows: usize,
    Levels { definitions, repetitions }: &mut Levels,
    convert: impl Fn(T::T) -> V,
) -> Result<Vec<V>, Fault> {
    let mut reader = ColumnReaderImpl::<T>::new(leaf.about.clone(), Box::new(Queue(pages.into())));
    let mut items = Vec::new();
    match reader.read_records(rows, Some(definitions), Some(repetitions), &mut items).map_err(fault_of)? {
        (read, ..) if read == rows => Ok(items.into_iter().map(convert).collect()),
        _ => Err(damaged("a column has too few rows")),
    }
}

impl Values {
    pub fn decode(leaf: &Leaf, pages: Vec<Page>, rows: usize) -> Result<Values, Fault> {
        use ConvertedType::*;
        let about = &leaf.about;
        let mut levels = Levels::default();
        let count: usize = pages.iter().map(|page| page.num_values() as usize).sum();
        limits::IMAGE.admit(&[count, size_of::<i64>()])?;
        let stored: usize = pages.iter().map(|page| page.buffer().len()).sum();
        let into = &mut levels;
        let items = match (about.physical_type(), about.converted_type()) {
            (Physical::BOOLEAN, _) => Items::Whole(read_all::<BoolType, _>(leaf, pages, rows, into, i64::from)?),
            (Physical::INT32, UINT_32) => {
                Items::Whole(read_all::<Int32Type, _>(leaf, pages, rows, into, |bits| i64::from(bits as u32))?)
            }
            (Physical::INT32, NONE | INT_8 | INT_16 | INT_32 | UINT_8 | UINT_16) => {
                Items::Whole(read_all::<Int32Type, _>(leaf, pages, rows, into, i64::from)?)
            }
            (Physical::INT64, UINT_64) => Items::Cells(read_all::<Int64Type, _>(leaf, pages, rows, into, |bits| {
                unscaled((bits as u64).into(), 0)
            })?),
            (physical, DECIMAL) => {
                let number = |digits: i128| unscaled(digits, about.type_scale());
                let of_bytes = |bytes: &[u8]| {
                    let sign = if bytes.first().is_some_and(|&byte| byte >= 128) { -1 } else { 0 };
                    number(bytes.iter().fold(sign, |digits: i128, &byte| digits << 8 | i128::from(byte)))
                };
                Items::Cells(match physical {
                    Physical::INT32 => {
                        read_all::<Int32Type, _>(leaf, pages, rows, into, |digits| number(digits.into()))?
                    }
                    Physical::INT64 => {
                        read_all::<Int64Type, _>(leaf, pages, rows, into, |digits| number(digits.into()))?
                    }
                    Physical::BYTE_ARRAY => {
                        read_all::<ByteArrayType, _>(leaf, pages, rows, into, |array| of_bytes(array.data()))?
                    }
                    _ => read_all::<FixedLenByteArrayType, _>(leaf, pages, rows, into, |array| of_bytes(array.data()))?,
                })
            }
            (Physical::INT64, NONE | INT_64) => {
                Items::Whole(read_all::<Int64Type, _>(leaf, pages, rows, into, |number| number)?)
            }
            (Physical::FLOAT, _) => Items::Real(read_all::<FloatType, _>(leaf, pages, rows, into, f64::from)?),
            (Physical::DOUBLE, _) => Items::Real(read_all::<DoubleType, _>(leaf, pages, rows, into, |number| number)?),
            (Physical::BYTE_ARRAY, NONE | UTF8 | ENUM | JSON) => {
                Items::Arrays(read_all::<ByteArrayType, _>(leaf, pages, rows, into, |array| array)?)
            }
            _ if about.logical_type_ref() == Some(&LogicalType::Float16) => {
                Items::Real(read_all::<FixedLenByteArrayType, _>(leaf, pages, rows, into, |bits| {
                    half::f16::from_le_bytes(bits.data().try_into().unwrap_or_default()).to_f64()
                })?)
            }
            (physical, meaning) => {
                let what = if meaning == NONE { physical.to_string() } else { meaning.to_string() };
                return Err(Fault::unsupported(format!("it is {what}; cast it to integers, floats, strings or bytes")));
            }
        };
        let (len, item_bytes) = match &items {
            Items::Whole(items) => (items.len(), size_of_val(&items[..])),
            Items::Real(items) => (items.len(), size_of_val(&items[..])),
            Items::Cells(items) => (items.len(), size_of_val(&items[..])),
            Items::Arrays(items) => (items.len(), size_of_val(&items[..]) + stored),
        };
        if leaf.is_flat() && len == rows {
            levels = Levels::default();
        }
        let mut starts = Vec::new();
        let mut item = 0;
        for (at, &definition) in levels.definitions.iter().enumerate() {
            starts.extend(levels.repetitions.get(at).is_none_or(|&level| level == 0).then_some([at as u32, item]));
            item += u32::from(definition == about.max_def_level());
        }
        let bytes = item_bytes + 4 * levels.definitions.len() + size_of_val(&starts[..]);
        Ok(Values { items, levels, starts, rows, bytes })
    }

    /// The row that begins at this level, if one does.
    pub fn row_at(&self, level: usize) -> Option<usize> {
        self.starts.binary_search_by_key(&level, |start| start[0] as usize).ok()
    }

    /// A row's bytes in a flat column.
    pub fn array(&self, leaf: &Leaf, row: usize) -> Option<&[u8]> {
        let Items::Arrays(items) = &self.items else { return None };
        let is_there = self.levels.definitions.get(row).is_none_or(|&level| level == leaf.about.max_def_level());
        is_there.then(|| items[self.starts.get(row).map_or(row, |start| start[1] as usize)].data())
    }

    fn item(&self, leaf: &Leaf, i: usize) -> TableCell<'static> {
        match &self.items {
            Items::Whole(items) => TableCell::Whole(items[i]),
            Items::Real(items) => TableCell::Real(items[i]),
            Items::Cells(items) => items[i].clone(),
            Items::Arrays(items) if leaf.is_binary() => TableCell::Bytes(items[i].data().to_vec()),
            Items::Arrays(items) => TableCell::Text(String::from_utf8_lossy(items[i].data()).into_owned().into()),
        }
    }

    /// The value inside `depth` lists that starts at the level and the item `at`, which move past it.
    fn nested(&self, leaf: &Leaf, depth: usize, at: &mut [usize; 2]) -> TableCell<'static> {
        let definition = self.levels.definitions[at[0]];
        match leaf.lists.get(depth) {
            Some(&filled) if definition >= filled => {
                let mut items = vec![self.nested(leaf, depth + 1, at)];
                while self.levels.repetitions.get(at[0]) == Some(&(depth as i16 + 1)) {
                    items.push(self.nested(leaf, depth + 1, at));
                }
                TableCell::List(items)
            }
            None if definition == leaf.about.max_def_level() => {
                *at = at.map(|place| place + 1);
                self.item(leaf, at[1] - 1)
            }
            list => {
                at[0] += 1;
                if list == Some(&(definition + 1)) { TableCell::List(Vec::new()) } else { TableCell::Missing }
            }
        }
    }

    pub fn cell(&self, leaf: &Leaf, row: usize) -> TableCell<'static> {
        match self.starts.get(row) {
            Some(start) => self.nested(leaf, 0, &mut start.map(|place| place as usize)),
            None => self.item(leaf, row),
        }
    }
}
