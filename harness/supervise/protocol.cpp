#include "harness/supervise/protocol.hpp"

#include "core/error.hpp"

namespace ulpgate {

Message job_message(const Job& job) {
  Message message = job.words;
  message.emplace_back(job.may_constrain_nothing ? "true" : "false");
  return message;
}

Job read_job(Message message) {
  const bool may_constrain_nothing = parse_bool(message.back());
  message.pop_back();
  return {std::move(message), may_constrain_nothing};
}

Message opened_message(const BackendInfo& info) {
  return {info.name,
          info.version,
          info.ops,
          info.types,
          info.settings,
          info.on_gpu ? "true" : "false",
          info.simulated ? "true" : "false",
          to_string(info.contract.settings())};
}

Message refusal_message(const std::string& reason) { return {reason}; }

BackendInfo read_opening(const Message& message) {
  if (message.size() == 1) throw InputError("{}", message[0]);
  BackendInfo info{message.at(0),
                   message.at(1),
                   message.at(2),
                   message.at(3),
                   message.at(4),
                   parse_bool(message.at(5)),
                   parse_bool(message.at(6))};
  info.contract.apply(parse_settings(message.at(7)));
  return info;
}

}  // namespace ulpgate
