//! Data sources, ephemeral resources and functions.

use anyhow::Result;
use palisade_model::equivalence::reconcile;
use palisade_model::{Problem, Schema, Value};

use super::{Engine, Report, find, guarded, with_defaults};
use crate::context::Call;
use crate::wire::messages::*;
use crate::wire::value;

impl Engine {
    pub(super) fn read_data_source(&self, request: DataRequest) -> Result<DataResponse> {
        let source = find(&self.definition.types.data_sources, &request.type_name)?;
        let schema = &*source.schema;
        let config = with_defaults(schema, value::decode_object(schema, request.config.as_ref())?);
        if let Some(deferred) = self.deferral(request.capabilities) {
            let state = Some(value::encode_object(schema, with_unknown_outputs(schema, &config)));
            return Ok(DataResponse { state, deferred: Some(deferred), diagnostics: Vec::new() });
        }
        let mut call = Call { config: config.clone(), ..Call::default() };
        let mut report = Report::new(schema, "read", &request.type_name);
        let found = report.attempt(|| (source.look_up)(config, self.required_client()?, &mut call));
        let state =
            found.map(|it| value::encode_object(schema, reconcile(schema, &call.config, it)));
        Ok(DataResponse { state, diagnostics: report.finish(call).0, deferred: None })
    }

    pub(super) fn open(&self, request: ConfigRequest) -> Result<OpenResponse> {
        let ephemeral = find(&self.definition.types.ephemerals, &request.type_name)?;
        let schema = &*ephemeral.schema;
        let config = value::decode_object(schema, request.config.as_ref())?;
        let mut call = Call { config: config.clone(), ..Call::default() };
        let mut report = Report::new(schema, "open", &request.type_name);
        let result = match self.client() {
            Some(client) => report
                .attempt(|| (ephemeral.open)(with_defaults(schema, config), client, &mut call))
                .map(|opened| reconcile(schema, &call.config, opened)),
            None => Some(with_unknown_outputs(schema, &config)),
        };
        let (diagnostics, private) = report.finish(call);
        Ok(OpenResponse {
            result: result.map(|result| value::encode_object(schema, result)),
            diagnostics,
            private,
            deferred: self.deferral(request.capabilities),
        })
    }

    pub(super) fn close(&self, request: CloseRequest) -> Result<Diagnostics> {
        let ephemeral = find(&self.definition.types.ephemerals, &request.type_name)?;
        let mut call = Call::with_private(&request.private);
        let mut report = Report::new(&ephemeral.schema, "close", &request.type_name);
        if let Some(client) = self.client() {
            report.attempt(|| (ephemeral.close)((), client, &mut call));
        }
        Ok(Diagnostics { diagnostics: report.finish(call).0 })
    }

    pub(super) fn call_function(&self, request: CallRequest) -> Result<CallResponse> {
        let function = find(&self.definition.types.functions, &request.name)?;
        let parameters = &(function.parameters)().fields;
        let arguments = (parameters.iter().zip(&request.arguments))
            .map(|(field, it)| Ok((field.name.to_owned(), value::decode(&field.ty, it)?)))
            .collect::<Result<_>>()?;
        Ok(match guarded(|| (function.call)(Value::Map(arguments))) {
            Ok(result) => {
                let result = value::encode(value::conform(&(function.output)(), result));
                CallResponse { result: Some(result), error: None }
            }
            Err(error) => {
                let at_fault = error.downcast_ref::<Problem>().map(|problem| problem.path.as_str());
                let argument = (0..).zip(parameters).find(|(_, it)| Some(it.name) == at_fault);
                let argument = argument.map(|(index, _)| index);
                let error = Some(FunctionError { text: format!("{error:#}"), argument });
                CallResponse { result: None, error }
            }
        })
    }
}

fn with_unknown_outputs(schema: &Schema, config: &Value) -> Value {
    schema.object(|field| match config.get(field.name) {
        Value::Null if field.computed => Value::Unknown,
        value => value.clone(),
    })
}
