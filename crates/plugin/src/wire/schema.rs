//! Field tables as Terraform's schemas.

use std::collections::BTreeMap;

use palisade_model::{Field, Json, Schema, Type};
use serde_json::json;

use super::messages as wire;
use crate::{Definition, FunctionType, Origin, ResourceType};

const MARKDOWN: i32 = 1;
const NESTING_LIST: i32 = 2;
const NESTING_SET: i32 = 3;

pub fn provider(definition: &Definition) -> wire::ProviderSchema {
    let types = &definition.types;
    let mut lists = named(&types.resources, |_| schema(&Schema::new(""), 0, None, Origin::New));
    lists.retain(|name, _| types.resources.get(name.as_str()).is_some_and(|it| it.list.is_some()));
    wire::ProviderSchema {
        provider: Some(schema((definition.schema)(), 0, None, Origin::Inherited)),
        resources: named(&types.resources, |it| {
            schema((it.schema)(), it.version, it.deprecated, it.origin)
        }),
        data_sources: named(&types.data_sources, |it| {
            schema(&it.schema, it.version, it.deprecated, Origin::Inherited)
        }),
        ephemerals: named(&types.ephemerals, |it| schema(&it.schema, 0, None, Origin::New)),
        functions: functions(definition).functions,
        lists,
        capabilities: Some(wire::ServerCapabilities {
            plan_destroy: true,
            schema_optional: true,
            move_state: true,
        }),
    }
}

pub fn identities(definition: &Definition) -> wire::IdentitySchemas {
    wire::IdentitySchemas { schemas: named(&definition.types.resources, identity_schema) }
}

pub fn functions(definition: &Definition) -> wire::Functions {
    wire::Functions { functions: named(&definition.types.functions, function) }
}

fn named<T, W>(types: &BTreeMap<&str, T>, convert: impl Fn(&T) -> W) -> BTreeMap<String, W> {
    types.iter().map(|(name, it)| ((*name).to_owned(), convert(it))).collect()
}

fn schema(table: &Schema, version: i64, deprecated: Option<&str>, origin: Origin) -> wire::Schema {
    let mut block = wire::Block { deprecated: deprecated.is_some(), ..block(table, origin) };
    if origin == Origin::Inherited {
        // The Go SDK declares `id` as optional, and our schema must accept all that upstream's
        // does.
        for id in block.attributes.iter_mut().filter(|it| it.name == "id") {
            id.optional |= id.computed;
        }
    }
    wire::Schema { version, block: Some(block) }
}

fn block(table: &Schema, origin: Origin) -> wire::Block {
    let mut block = wire::Block {
        description: table.description.to_owned(),
        description_kind: MARKDOWN,
        ..Default::default()
    };
    for field in &table.fields {
        match field.block() {
            Some(inner) => block.blocks.push(nested_block(field, inner, origin)),
            None => block.attributes.push(attribute(field, origin)),
        }
    }
    block
}

fn nested_block(field: &Field, table: &Schema, origin: Origin) -> wire::NestedBlock {
    let mut block = block(table, origin);
    block.description = field.description.to_owned();
    block.deprecated = field.deprecated.is_some();
    wire::NestedBlock {
        name: field.name.to_owned(),
        block: Some(block),
        nesting: if matches!(field.ty, Type::Set(_)) { NESTING_SET } else { NESTING_LIST },
        min_items: field.required.into(),
        max_items: (field.single && !field.unbounded).into(),
    }
}

fn attribute(field: &Field, origin: Origin) -> wire::Attribute {
    wire::Attribute {
        name: field.name.to_owned(),
        type_json: type_json(&field.ty),
        description: field.description.to_owned(),
        description_kind: MARKDOWN,
        required: field.required,
        optional: !field.required && !field.is_output(),
        // Outside the legacy type system, only a computed attribute may be given a default.
        computed: field.computed || (origin == Origin::New && field.default.is_some()),
        sensitive: field.sensitive,
        deprecated: field.deprecated.is_some(),
        write_only: field.write_only,
    }
}

fn identity_schema(resource: &ResourceType) -> wire::IdentitySchema {
    let attributes = resource.identity().map(|field| {
        let required = field.required || field.name == "id";
        wire::IdentityAttribute {
            name: field.name.to_owned(),
            type_json: type_json(&field.ty),
            required_for_import: required,
            optional_for_import: !required,
            description: String::new(),
        }
    });
    wire::IdentitySchema { attributes: attributes.collect() }
}

fn function(function: &FunctionType) -> wire::Function {
    let table = (function.parameters)();
    let parameters = table.fields.iter().map(|field| wire::Parameter {
        name: field.name.to_owned(),
        type_json: type_json(&field.ty),
        description: field.description.to_owned(),
    });
    wire::Function {
        parameters: parameters.collect(),
        output: Some(wire::Return { type_json: type_json(&(function.output)()) }),
        summary: table.description.split("\n\n").next().unwrap_or_default().to_owned(),
        description: table.description.to_owned(),
        description_kind: MARKDOWN,
    }
}

fn type_json(ty: &Type) -> Vec<u8> {
    fn describe(ty: &Type) -> Json {
        match ty {
            Type::String => json!("string"),
            Type::Bool => json!("bool"),
            Type::Integer | Type::Float => json!("number"),
            Type::List(element) => json!(["list", describe(element)]),
            Type::Set(element) => json!(["set", describe(element)]),
            Type::Map(element) => json!(["map", describe(element)]),
            Type::Object(table) => {
                let members: Json =
                    table.fields.iter().map(|it| (it.name, describe(&it.ty))).collect();
                json!(["object", members])
            }
        }
    }
    describe(ty).to_string().into_bytes()
}
