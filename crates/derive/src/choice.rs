//! An enum as a string attribute with a fixed set of words.

use heck::ToSnakeCase;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{DataEnum, Error, Fields, Ident, LitStr, Result, Variant};

const SHAPE: &str = "end the enum with `Other(String)`, and give no other variant a value";

pub fn expand(name: &Ident, data: &DataEnum) -> Result<TokenStream> {
    let mut variants: Vec<_> = data.variants.iter().collect();
    let has_other = variants.pop().is_some_and(|it| it.ident == "Other" && it.fields.len() == 1);
    if !has_other || !variants.iter().all(|it| matches!(it.fields, Fields::Unit)) {
        return Err(Error::new(name.span(), SHAPE));
    }
    let words = variants.iter().map(|it| word_of(it)).collect::<Result<Vec<_>>>()?;
    let variants: Vec<_> = variants.iter().map(|it| &it.ident).collect();
    Ok(quote! {
        const _: () = {
            use ::palisade_model::{Attribute, Choice, Type, Value};

            impl Choice for #name {
                fn word(&self) -> &str {
                    match self {
                        #(Self::#variants => #words,)*
                        Self::Other(word) => word,
                    }
                }
                fn from_word(word: &str) -> Self {
                    #(if word.eq_ignore_ascii_case(#words) { return Self::#variants; })*
                    Self::Other(word.to_owned())
                }
            }

            impl Attribute for #name {
                const CHOICES: &'static [&'static str] = &[#(#words),*];
                fn value_type() -> Type { Type::String }
                fn to_value(&self) -> Value { self.word().into() }
                fn from_value(value: Value) -> Self { Self::from_word(value.as_str().unwrap_or_default()) }
            }

            impl Default for #name {
                fn default() -> Self { Self::Other(String::new()) }
            }

            impl ::std::fmt::Display for #name {
                fn fmt(&self, out: &mut ::std::fmt::Formatter) -> ::std::fmt::Result {
                    out.write_str(self.word())
                }
            }
        };
    })
}

fn word_of(variant: &Variant) -> Result<String> {
    let mut word = variant.ident.to_string().to_snake_case();
    for attribute in variant.attrs.iter().filter(|it| it.path().is_ident("field")) {
        attribute.parse_nested_meta(|meta| {
            if !meta.path.is_ident("word") {
                return Err(meta.error("the only option of a variant is `word`"));
            }
            word = meta.value()?.parse::<LitStr>()?.value();
            Ok(())
        })?;
    }
    Ok(word)
}
