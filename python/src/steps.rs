//! Python functions as steps.

use crate::arrays::{Held, Memory};
use crate::errors::{ConfigError, DataError, Raised, describe};
use crate::gil::{EXITING, attached, may_call};
use augspec::internal::{give_result, take_arguments};
use augspec::{Builder, OwnStep, Signature, StepCall, StepError};
use pyo3::IntoPyObjectExt;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};
use serde_json::Value as Json;

struct PythonStep {
    signature: Signature,
    /// Its `_run` gives a dict of plain arrays. A pipeline in Python gives a weak proxy, and owns the step itself.
    step: Py<PyAny>,
}

fn to_python<'py>(py: Python<'py>, value: &Json) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Json::Bool(value) => value.into_bound_py_any(py),
        Json::Number(number) if number.is_i64() => number.as_i64().into_bound_py_any(py),
        Json::Number(number) => number.as_f64().into_bound_py_any(py),
        Json::String(text) => text.into_bound_py_any(py),
        Json::Array(items) => {
            items.iter().map(|item| to_python(py, item)).collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
        }
        Json::Null | Json::Object(_) => Ok(py.None().into_bound(py)),
    }
}

impl PythonStep {
    fn call(&self, py: Python, call: &mut StepCall) -> PyResult<()> {
        let texts = call.texts.clone();
        let (fields, keys, seed) = take_arguments(call);
        let arguments =
            fields.into_iter().map(|(_, tensor)| Memory::new(py, tensor, 0)).collect::<PyResult<Vec<_>>>()?;
        let keys = keys.values().map(|value| to_python(py, value)).collect::<PyResult<Vec<_>>>()?;
        let arrays = PyList::new(py, arguments.iter().map(Memory::array).collect::<PyResult<Vec<_>>>()?)?;
        // An argument that comes back needs no copy, if the function kept nothing of it.
        let mut given_back: Vec<Option<String>> = vec![None; arguments.len()];
        for (name, array) in
            self.step.bind(py).call_method1(intern!(py, "_run"), (arrays, keys, seed, texts))?.cast_into::<PyDict>()?
        {
            let (name, held): (String, _) = (name.extract()?, Held::of(&array)?);
            let view = held
                .as_ref()
                .and_then(Held::view)
                .ok_or_else(|| DataError::new_err((format!("`{name}` is no array of numbers"), "step")))?;
            match arguments.iter().zip(&mut given_back).find(|(memory, slot)| slot.is_none() && memory.get().is(&view))
            {
                Some((_, slot)) => *slot = Some(name),
                None => give_result(call, &name, view.to_tensor()),
            }
        }
        for (memory, name) in arguments.iter().zip(given_back).filter_map(|(memory, name)| Some((memory, name?))) {
            Memory::reclaim(memory)?.into_iter().for_each(|tensor| give_result(call, &name, tensor));
        }
        Ok(())
    }
}

impl OwnStep for PythonStep {
    fn signature(&self) -> Signature {
        self.signature.clone()
    }

    fn apply(&self, call: &mut StepCall) -> Result<(), StepError> {
        self.apply_all(std::slice::from_mut(call)).map_err(|(_, error)| error)
    }

    fn apply_all(&self, calls: &mut [StepCall]) -> Result<(), (usize, StepError)> {
        let exiting = |place| (place, StepError::from(EXITING));
        let run = |py: Python| {
            calls.iter_mut().enumerate().try_for_each(|(place, call)| {
                if !may_call() {
                    return Err(exiting(place));
                }
                self.call(py, call).map_err(|error| (place, Raised { text: describe(py, &error), error }.into()))
            })
        };
        attached(run).unwrap_or_else(|| Err(exiting(0)))
    }
}

/// Each step is an `augspec._steps.Step`.
pub fn with_steps(builder: Builder, steps: &[Bound<PyAny>]) -> PyResult<Builder> {
    steps.iter().try_fold(builder, |builder, step| {
        let json: Json = serde_json::from_str(&step.getattr("_signature")?.extract::<String>()?).unwrap_or_default();
        let signature = serde_json::from_value(json.clone()).map_err(|error| {
            // The checks of a config name the key, and say what it takes.
            let as_inputs = serde_json::json!({"inputs": json["returns"], "steps": []});
            let checked = augspec::Pipeline::builder().mapping(&as_inputs.to_string()).build().err();
            let cause =
                checked.map_or(error.to_string(), |error| error.to_string().replace("config.inputs", "step.returns"));
            ConfigError::new_err(format!("{step}: write `returns` in the words of `inputs`\n{cause}"))
        })?;
        Ok(builder.step(PythonStep { signature, step: step.clone().unbind() }))
    })
}
