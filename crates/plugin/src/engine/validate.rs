//! Validation of each kind of block.

use anyhow::Result;
use palisade_model::{Check, Problem, Schema};

use super::{Engine, Report, find, with_defaults};
use crate::catalog::Validate;
use crate::context::Call;
use crate::wire::messages::*;
use crate::wire::value;

struct Rules<'a> {
    name: &'a str,
    schema: &'a Schema,
    own: Validate,
    deprecated: Option<&'a str>,
    write_only_allowed: bool,
}

impl Engine {
    pub(super) fn validate_provider(
        &self,
        request: ValidateProviderRequest,
    ) -> Result<ValidateProviderResponse> {
        let rules =
            Rules::new("the provider", (self.definition.schema)(), self.definition.validate);
        Ok(ValidateProviderResponse { diagnostics: rules.check(request.config)?.diagnostics })
    }

    pub(super) fn validate_resource(&self, request: ConfigRequest) -> Result<Diagnostics> {
        let (resource, schema) = self.resource(&request.type_name)?;
        let rules = Rules {
            deprecated: resource.deprecated,
            write_only_allowed: request.capabilities.is_some_and(|it| it.write_only_allowed),
            ..Rules::new(resource.name, schema, resource.validate)
        };
        rules.check(request.config)
    }

    pub(super) fn validate_data_source(&self, request: ValidateRequest) -> Result<Diagnostics> {
        let source = find(&self.definition.types.data_sources, &request.type_name)?;
        let rules = Rules::new(&request.type_name, &source.schema, source.validate);
        Rules { deprecated: source.deprecated, ..rules }.check(request.config)
    }

    pub(super) fn validate_ephemeral(&self, request: ValidateRequest) -> Result<Diagnostics> {
        let ephemeral = find(&self.definition.types.ephemerals, &request.type_name)?;
        Rules::new(&request.type_name, &ephemeral.schema, ephemeral.validate).check(request.config)
    }
}

impl<'a> Rules<'a> {
    fn new(name: &'a str, schema: &'a Schema, own: Validate) -> Self {
        Self { name, schema, own, deprecated: None, write_only_allowed: true }
    }

    fn check(&self, config: Option<DynamicValue>) -> Result<Diagnostics> {
        let config = value::decode_object(self.schema, config.as_ref())?;
        let mut check = Check::new(self.schema, &config);
        let mut report = Report::new(self.schema, "validate", self.name);
        report.attempt(|| {
            (self.own)(with_defaults(self.schema, config.clone()), &mut check);
            Ok(())
        });
        let mut problems = check.problems;
        if let Some(advice) = self.deprecated {
            problems.push(Problem::warning("", format!("`{}` is deprecated. {advice}", self.name)));
        }
        for field in
            self.schema.fields.iter().filter(|it| it.write_only && !self.write_only_allowed)
        {
            if !config.get(field.name).is_null() {
                let message =
                    format!("`{}` needs Terraform or OpenTofu 1.11 or later.", field.name);
                problems.push(Problem::error(field.name, message));
            }
        }
        Ok(Diagnostics { diagnostics: report.finish(Call { problems, ..Call::default() }).0 })
    }
}
