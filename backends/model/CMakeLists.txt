ulpgate_backend(model)
ulpgate_precompile(backend_model)
target_compile_options(backend_model PRIVATE $<$<CONFIG:Release>:-O3>)
target_compile_definitions(backend_model PRIVATE ULPGATE_VERSION="${PROJECT_VERSION}")
