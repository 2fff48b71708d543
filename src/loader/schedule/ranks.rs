//! This process's place among those that share a dataset.

use crate::array::Fault;
use crate::engine::DataError;

fn from_environment(variable: &str) -> Result<Option<usize>, DataError> {
    let Some(text) = std::env::var_os(variable).filter(|text| !text.is_empty()) else { return Ok(None) };
    let number = text.to_str().and_then(|text| text.parse().ok());
    number.map(Some).ok_or_else(|| {
        DataError::from(Fault::usage(format!("{variable} is {text:?}; set it to a whole number, or unset it")))
    })
}

/// `[rank, world size]`: as given, else from the environment.
pub fn ranks(rank: Option<usize>, world_size: Option<usize>) -> Result<[usize; 2], DataError> {
    let world_size = world_size.map_or_else(|| from_environment("WORLD_SIZE"), |given| Ok(Some(given)))?;
    let alone = (world_size == Some(1)).then_some(0);
    match (rank.or(alone).map_or_else(|| from_environment("RANK"), |given| Ok(Some(given)))?, world_size) {
        (None | Some(0), None) => Ok([0, 1]),
        (Some(rank), Some(world_size)) if rank < world_size && world_size <= 1 << 24 => Ok([rank, world_size]),
        (rank, world_size) => {
            let [rank, world_size] =
                [rank, world_size].map(|number| number.map_or("not given".to_string(), |number| number.to_string()));
            Err(Fault::usage(format!(
                "the rank is {rank} and the world size is {world_size}; give both, with ranks counted from 0, \
                 as arguments or in RANK and WORLD_SIZE"
            ))
            .into())
        }
    }
}
