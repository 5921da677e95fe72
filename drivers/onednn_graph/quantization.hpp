#pragma once

namespace ulpgate::onednn_graph {

class Translator;

// In both, `op` is quantize or dequantize.

// Quantize and Dequantize, whose scales and zero points are attributes.
void static_conversion(Translator& to, const char* op);
// DynamicQuantize and DynamicDequantize, which have them as inputs.
void dynamic_conversion(Translator& to, const char* op);

}  // namespace ulpgate::onednn_graph
