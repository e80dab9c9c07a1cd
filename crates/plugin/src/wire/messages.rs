//! The messages of protocol 6, with just the fields that the engine uses.

use std::collections::BTreeMap;

/// Each field is written `number name: RustType = prost type`.
macro_rules! messages {
    ($($name:ident { $($tag:literal $field:ident: $ty:ty = ($($kind:tt)+)),* $(,)? })+) => {$(
        #[derive(Clone, PartialEq, prost::Message)]
        pub struct $name {
            $(#[prost($($kind)+, tag = $tag)] pub $field: $ty,)*
        }
    )+};
}

// Shared parts.
messages! {
    Empty {}
    DynamicValue {
        1 msgpack: Vec<u8> = (bytes = "vec"),
        2 json: Vec<u8> = (bytes = "vec"),
    }
    RawState {
        1 json: Vec<u8> = (bytes = "vec"),
    }
    Identity {
        1 data: Option<DynamicValue> = (message, optional),
    }
    ClientCapabilities {
        1 deferral_allowed: bool = (bool),
        2 write_only_allowed: bool = (bool),
    }
    Deferred {
        1 reason: i32 = (int32),
    }
    Diagnostic {
        1 severity: i32 = (int32),
        2 summary: String = (string),
        3 detail: String = (string),
        4 path: Option<Path> = (message, optional),
    }
    Path {
        1 steps: Vec<Step> = (message, repeated),
    }
    Step {
        1 attribute: Option<String> = (string, optional),
        2 key: Option<String> = (string, optional),
        3 index: Option<i64> = (int64, optional),
    }
    Diagnostics {
        1 diagnostics: Vec<Diagnostic> = (message, repeated),
    }
}

// Schemas.
messages! {
    Schema {
        1 version: i64 = (int64),
        2 block: Option<Block> = (message, optional),
    }
    Block {
        2 attributes: Vec<Attribute> = (message, repeated),
        3 blocks: Vec<NestedBlock> = (message, repeated),
        4 description: String = (string),
        5 description_kind: i32 = (int32),
        6 deprecated: bool = (bool),
    }
    Attribute {
        1 name: String = (string),
        2 type_json: Vec<u8> = (bytes = "vec"),
        3 description: String = (string),
        4 required: bool = (bool),
        5 optional: bool = (bool),
        6 computed: bool = (bool),
        7 sensitive: bool = (bool),
        8 description_kind: i32 = (int32),
        9 deprecated: bool = (bool),
        11 write_only: bool = (bool),
    }
    NestedBlock {
        1 name: String = (string),
        2 block: Option<Block> = (message, optional),
        3 nesting: i32 = (int32),
        4 min_items: i64 = (int64),
        5 max_items: i64 = (int64),
    }
    IdentitySchema {
        2 attributes: Vec<IdentityAttribute> = (message, repeated),
    }
    IdentityAttribute {
        1 name: String = (string),
        2 type_json: Vec<u8> = (bytes = "vec"),
        3 required_for_import: bool = (bool),
        4 optional_for_import: bool = (bool),
        5 description: String = (string),
    }
    Function {
        1 parameters: Vec<Parameter> = (message, repeated),
        3 output: Option<Return> = (message, optional),
        4 summary: String = (string),
        5 description: String = (string),
        6 description_kind: i32 = (int32),
    }
    Parameter {
        1 name: String = (string),
        2 type_json: Vec<u8> = (bytes = "vec"),
        5 description: String = (string),
    }
    Return {
        1 type_json: Vec<u8> = (bytes = "vec"),
    }
    ServerCapabilities {
        1 plan_destroy: bool = (bool),
        2 schema_optional: bool = (bool),
        3 move_state: bool = (bool),
    }
    ProviderSchema {
        1 provider: Option<Schema> = (message, optional),
        2 resources: BTreeMap<String, Schema> = (btree_map = "string, message"),
        3 data_sources: BTreeMap<String, Schema> = (btree_map = "string, message"),
        6 capabilities: Option<ServerCapabilities> = (message, optional),
        7 functions: BTreeMap<String, Function> = (btree_map = "string, message"),
        8 ephemerals: BTreeMap<String, Schema> = (btree_map = "string, message"),
        9 lists: BTreeMap<String, Schema> = (btree_map = "string, message"),
    }
    IdentitySchemas {
        1 schemas: BTreeMap<String, IdentitySchema> = (btree_map = "string, message"),
    }
    Functions {
        1 functions: BTreeMap<String, Function> = (btree_map = "string, message"),
    }
}

// Requests and responses.
messages! {
    ValidateProviderRequest {
        1 config: Option<DynamicValue> = (message, optional),
    }
    ValidateProviderResponse {
        2 diagnostics: Vec<Diagnostic> = (message, repeated),
    }
    ConfigureRequest {
        2 config: Option<DynamicValue> = (message, optional),
    }
    ValidateRequest {
        1 type_name: String = (string),
        2 config: Option<DynamicValue> = (message, optional),
    }
    ConfigRequest {
        1 type_name: String = (string),
        2 config: Option<DynamicValue> = (message, optional),
        3 capabilities: Option<ClientCapabilities> = (message, optional),
    }
    UpgradeRequest {
        1 type_name: String = (string),
        2 version: i64 = (int64),
        3 raw: Option<RawState> = (message, optional),
    }
    UpgradeResponse {
        1 state: Option<DynamicValue> = (message, optional),
        2 diagnostics: Vec<Diagnostic> = (message, repeated),
    }
    UpgradeIdentityResponse {
        1 identity: Option<Identity> = (message, optional),
        2 diagnostics: Vec<Diagnostic> = (message, repeated),
    }
    ReadRequest {
        1 type_name: String = (string),
        2 state: Option<DynamicValue> = (message, optional),
        3 private: Vec<u8> = (bytes = "vec"),
        5 capabilities: Option<ClientCapabilities> = (message, optional),
    }
    ReadResponse {
        1 state: Option<DynamicValue> = (message, optional),
        2 diagnostics: Vec<Diagnostic> = (message, repeated),
        3 private: Vec<u8> = (bytes = "vec"),
        4 deferred: Option<Deferred> = (message, optional),
        5 identity: Option<Identity> = (message, optional),
    }
    PlanRequest {
        1 type_name: String = (string),
        2 prior: Option<DynamicValue> = (message, optional),
        4 config: Option<DynamicValue> = (message, optional),
        5 private: Vec<u8> = (bytes = "vec"),
        7 capabilities: Option<ClientCapabilities> = (message, optional),
    }
    PlanResponse {
        1 planned: Option<DynamicValue> = (message, optional),
        2 replace: Vec<Path> = (message, repeated),
        3 private: Vec<u8> = (bytes = "vec"),
        4 diagnostics: Vec<Diagnostic> = (message, repeated),
        5 legacy_type_system: bool = (bool),
        6 deferred: Option<Deferred> = (message, optional),
        7 identity: Option<Identity> = (message, optional),
    }
    ApplyRequest {
        1 type_name: String = (string),
        2 prior: Option<DynamicValue> = (message, optional),
        3 planned: Option<DynamicValue> = (message, optional),
        4 config: Option<DynamicValue> = (message, optional),
        5 private: Vec<u8> = (bytes = "vec"),
    }
    ApplyResponse {
        1 state: Option<DynamicValue> = (message, optional),
        2 private: Vec<u8> = (bytes = "vec"),
        3 diagnostics: Vec<Diagnostic> = (message, repeated),
        4 legacy_type_system: bool = (bool),
        5 identity: Option<Identity> = (message, optional),
    }
    ImportRequest {
        1 type_name: String = (string),
        2 id: String = (string),
        3 capabilities: Option<ClientCapabilities> = (message, optional),
        4 identity: Option<Identity> = (message, optional),
    }
    Imported {
        1 type_name: String = (string),
        2 state: Option<DynamicValue> = (message, optional),
        3 private: Vec<u8> = (bytes = "vec"),
        4 identity: Option<Identity> = (message, optional),
    }
    ImportResponse {
        1 imported: Vec<Imported> = (message, repeated),
        2 diagnostics: Vec<Diagnostic> = (message, repeated),
        3 deferred: Option<Deferred> = (message, optional),
    }
    MoveRequest {
        2 source_type: String = (string),
        3 source_version: i64 = (int64),
        4 source_state: Option<RawState> = (message, optional),
        5 target_type: String = (string),
    }
    MoveResponse {
        1 state: Option<DynamicValue> = (message, optional),
        2 diagnostics: Vec<Diagnostic> = (message, repeated),
        4 identity: Option<Identity> = (message, optional),
    }
    ListRequest {
        1 type_name: String = (string),
        3 include_object: bool = (bool),
        4 limit: i64 = (int64),
    }
    ListEvent {
        1 identity: Option<Identity> = (message, optional),
        2 display_name: String = (string),
        3 object: Option<DynamicValue> = (message, optional),
        4 diagnostics: Vec<Diagnostic> = (message, repeated),
    }
    DataRequest {
        1 type_name: String = (string),
        2 config: Option<DynamicValue> = (message, optional),
        4 capabilities: Option<ClientCapabilities> = (message, optional),
    }
    DataResponse {
        1 state: Option<DynamicValue> = (message, optional),
        2 diagnostics: Vec<Diagnostic> = (message, repeated),
        3 deferred: Option<Deferred> = (message, optional),
    }
    OpenResponse {
        1 diagnostics: Vec<Diagnostic> = (message, repeated),
        3 result: Option<DynamicValue> = (message, optional),
        4 private: Vec<u8> = (bytes = "vec"),
        5 deferred: Option<Deferred> = (message, optional),
    }
    CloseRequest {
        1 type_name: String = (string),
        2 private: Vec<u8> = (bytes = "vec"),
    }
    CallRequest {
        1 name: String = (string),
        2 arguments: Vec<DynamicValue> = (message, repeated),
    }
    FunctionError {
        1 text: String = (string),
        2 argument: Option<i64> = (int64, optional),
    }
    CallResponse {
        1 result: Option<DynamicValue> = (message, optional),
        2 error: Option<FunctionError> = (message, optional),
    }
}
