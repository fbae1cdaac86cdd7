// Stan's side of normal_densities: it gathers the values, and hands back the gradients.
#pragma once

#include <stan/math.hpp>

#include "normal_densities.h"

struct NormalPlans : normal_plans {
    NormalPlans() : normal_plans() {}
    ~NormalPlans() { normal_plans_free(this); }
};

// Each column is an item, in memory that lasts until the gradient is done.
template <class Item>
auto as_columns(const std::vector<Item> &items, Eigen::Index length) {
    stan::arena_t<Eigen::Matrix<stan::scalar_type_t<Item>, -1, -1>> columns(length, items.size());
    for (size_t i = 0; i < items.size(); i++) {
        stan::math::check_size_match("normal_log_densities", "an item's size", items[i].size(),
                                     "the first's", length);
        std::copy_n(items[i].data(), length, columns.col(i).data());
    }
    return columns;
}

template <class Y, class Sigma>
Eigen::Matrix<stan::return_type_t<Y, Sigma>, -1, 1>
normal_log_densities(const std::vector<Y> &y, const std::vector<Sigma> &sigma, std::ostream *) {
    using Result = Eigen::Matrix<stan::return_type_t<Y, Sigma>, -1, 1>;
    stan::math::check_size_match("normal_log_densities", "y", y.size(), "Sigma", sigma.size());
    if (y.empty())
        return {};
    const int count = y.size(), n = y[0].size();
    auto ys = as_columns(y, n);
    auto sigmas = as_columns(sigma, n * n);
    const Eigen::MatrixXd y_values = stan::math::value_of(ys),
                          values = stan::math::value_of(sigmas);
    stan::arena_t<Eigen::MatrixXd> by_y(n, count), by_sigma(n * n, count);
    Eigen::VectorXd density(count);
    std::vector<uint8_t> status(count);

    static thread_local NormalPlans plans;
    bsv_error error;
    if (normal_densities(&plans, count, n, y_values.data(), values.data(), density.data(),
                         by_y.data(), by_sigma.data(), status.data(), &error))
        throw std::runtime_error(error.message);
    for (int i = 0; i < count; i++)
        if (status[i] != BSV_OK) // which makes the sampler reject the proposal
            throw std::domain_error("Sigma[" + std::to_string(i + 1) + "] is " +
                                    bsv_status_name(status[i]));

    stan::arena_t<Result> result = density;
    if constexpr (stan::is_var<stan::scalar_type_t<Result>>::value)
        stan::math::reverse_pass_callback([=]() mutable {
            const Eigen::VectorXd weights = result.adj();
            if constexpr (stan::is_var<stan::scalar_type_t<Y>>::value)
                ys.adj() += by_y * weights.asDiagonal();
            if constexpr (stan::is_var<stan::scalar_type_t<Sigma>>::value)
                sigmas.adj() += by_sigma * weights.asDiagonal();
        });
    return result;
}
