//! The derive that turns a struct into a field table. Use it through `palisade_model::Model`.

mod access;
mod choice;

use heck::ToUpperCamelCase;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Data, DeriveInput, Error, Expr, ExprLit, Lit, Meta, Result, Token};

/// Each `#[field(option)]` or `#[field(option = value)]` calls the method of that name on
/// `palisade_model::Field`, so the compiler checks both the name and the value.
/// `#[access(...)]` declares each field's `palisade_model::Bearing`.
/// An enum becomes a `palisade_model::Choice`.
#[proc_macro_derive(Model, attributes(model, field, access))]
pub fn derive_model(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let input = syn::parse_macro_input!(input as DeriveInput);
    expand(&input).unwrap_or_else(Error::into_compile_error).into()
}

fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let data = match &input.data {
        Data::Struct(data) => data,
        Data::Enum(data) => return choice::expand(&input.ident, data),
        Data::Union(_) => {
            return Err(Error::new(input.ident.span(), "a model is a struct or an enum"));
        }
    };
    let pascal_case = uses_pascal_case(&input.attrs)?;
    let bearings = access::Bearings::parse(&input.attrs, &data.fields)?;
    let (mut declare, mut write, mut read) = (Vec::new(), Vec::new(), Vec::new());
    for field in &data.fields {
        let ident = field.ident.as_ref();
        let ident = ident.ok_or_else(|| Error::new(field.span(), "a model's fields have names"))?;
        let ty = &field.ty;
        let Options { flatten, mut calls } = Options::parse(&field.attrs)?;
        calls.extend(bearings.call_for(ident));
        if flatten {
            declare.push(quote!(
                for field in schema.include(<#ty as Model>::schema()) { field #(#calls)*; }
            ));
            write.push(quote!(Model::write_fields(&self.#ident, fields);));
            read.push(quote!(#ident: Model::take_fields(fields)));
            continue;
        }
        let name = ident.unraw().to_string();
        let api_name = if pascal_case { name.to_upper_camel_case() } else { name.clone() };
        let description = documentation(&field.attrs);
        declare.push(quote!(schema.add::<#ty>(#name, #api_name, #description) #(#calls)*;));
        write.push(quote!(put(fields, #name, &self.#ident);));
        read.push(quote!(#ident: take(fields, #name)));
    }
    let (model, description) = (&input.ident, documentation(&input.attrs));
    let bearing = bearings.of_type();
    Ok(quote! {
        const _: () = {
            use ::palisade_model::convert::{put, take};
            use ::palisade_model::{Attribute, Fields, Model, Schema, Type, Value};

            impl Model for #model {
                fn schema() -> &'static Schema {
                    static SCHEMA: ::std::sync::LazyLock<Schema> = ::std::sync::LazyLock::new(|| {
                        let mut schema = Schema::new(#description);
                        schema.bearing = #bearing;
                        #(#declare)*
                        schema
                    });
                    &SCHEMA
                }
                fn write_fields(&self, fields: &mut Fields) { #(#write)* }
                fn take_fields(fields: &mut Fields) -> Self { Self { #(#read),* } }
            }

            impl Attribute for #model {
                const IS_OBJECT: bool = true;
                fn value_type() -> Type { Type::Object(::std::borrow::Cow::Borrowed(Self::schema())) }
                fn to_value(&self) -> Value {
                    let mut fields = Fields::new();
                    self.write_fields(&mut fields);
                    Value::Map(fields)
                }
                fn from_value(value: Value) -> Self { Self::take_fields(&mut value.into_fields()) }
            }
        };
    })
}

#[derive(Default)]
struct Options {
    flatten: bool,
    calls: Vec<TokenStream>,
}

impl Options {
    fn parse(attributes: &[Attribute]) -> Result<Self> {
        let mut options = Self::default();
        for attribute in attributes.iter().filter(|it| it.path().is_ident("field")) {
            attribute.parse_nested_meta(|meta| {
                let method = meta.path.require_ident()?;
                if method == "flatten" {
                    options.flatten = true;
                } else if meta.input.peek(Token![=]) {
                    let value: Expr = meta.value()?.parse()?;
                    options.calls.push(quote_spanned!(method.span()=> .#method(#value)));
                } else {
                    options.calls.push(quote_spanned!(method.span()=> .#method()));
                }
                Ok(())
            })?;
        }
        Ok(options)
    }
}

fn uses_pascal_case(attributes: &[Attribute]) -> Result<bool> {
    let mut pascal_case = false;
    for attribute in attributes.iter().filter(|it| it.path().is_ident("model")) {
        attribute.parse_nested_meta(|meta| {
            pascal_case = meta.path.is_ident("pascal_case");
            if pascal_case { Ok(()) } else { Err(meta.error("the only option is `pascal_case`")) }
        })?;
    }
    Ok(pascal_case)
}

fn documentation(attributes: &[Attribute]) -> String {
    let lines = attributes.iter().filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(meta) if meta.path.is_ident("doc") => match &meta.value {
            Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) => Some(line.value()),
            _ => None,
        },
        _ => None,
    });
    let lines = lines.map(|line| line.strip_prefix(' ').unwrap_or(&line).to_owned());
    lines.collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn misuse_is_explained() {
        for (source, message) in [
            (
                "enum Kind { A }",
                "end the enum with `Other(String)`, and give no other variant a value",
            ),
            ("struct Pair(String);", "a model's fields have names"),
            ("#[model(camel)] struct A { a: String }", "the only option is `pascal_case`"),
            ("#[access(inert(b))] struct A { a: String }", "the model has no such field"),
            ("#[access(modelled)] struct A { a: String }", "name each field that is modelled"),
        ] {
            let error = expand(&syn::parse_str(source).unwrap()).unwrap_err();
            assert_eq!(error.to_string(), message);
        }
    }
}
