/* Elementwise losses, each followed by its gradients. */
#include "kernels/real_math.h"

static inline real real_l1_loss(real x, real target)
{
    return fabs(x - target);
}

static inline real real_l1_loss_backward(real grad, real x, real target)
{
    real sign = x > target ? 1 : x < target ? -1 : 0;
    return grad * sign;
}

static inline real real_mse_loss_backward(real grad, real x, real target)
{
    return 2 * (x - target) * grad;
}

static inline real real_smooth_l1_loss(real x, real target, real beta)
{
    real gap = fabs(x - target);
    return gap < beta ? gap * (gap / beta) / 2 : gap - beta / 2;
}

static inline real real_smooth_l1_loss_backward(real grad, real x, real target, real beta)
{
    real gap = x - target;
    return fabs(gap) >= beta ? real_l1_loss_backward(grad, x, target) : grad * (gap / beta);
}

/* -log(sigmoid(x)) */
static inline real surprise(real x)
{
    return larger(-x, 0) + log1p(exp(-fabs(x)));
}

static inline real real_soft_margin_loss(real x, real target)
{
    return surprise(x * target);
}

static inline real real_soft_margin_loss_backward(real grad, real x, real target)
{
    return -grad * target * logistic(-x * target);
}

/* PyTorch holds each logarithm above -100. */
static inline real real_binary_entropy(real x, real target, real weight)
{
    return weight * ((target - 1) * larger(log1p(-x), -100) - target * larger(log(x), -100));
}

static inline real real_binary_entropy_backward(real grad, real x, real target, real weight)
{
    return grad * weight * (x - target) / larger(x * (1 - x), 1e-12);
}

static inline real real_logit_entropy(real x, real target, real weight, real positive)
{
    return weight * ((1 - target) * surprise(-x) + positive * target * surprise(x));
}

static inline real real_logit_entropy_backward(real grad, real x, real target, real weight,
                                               real positive)
{
    return grad * weight * ((1 - target) * logistic(x) - positive * target * logistic(-x));
}

static inline real real_logit_entropy_target_backward(real grad, real x, real weight, real positive)
{
    return grad * weight * (positive * surprise(x) - surprise(-x));
}

static inline real real_divergence(real x, real target, real is_log)
{
    real of_log = exp(target) * (target - x);
    real of_plain = target * (log(target == 0 ? 1 : target) - x);
    return is_log != 0 ? of_log : of_plain;
}

static inline real real_divergence_backward(real grad, real target, real is_log)
{
    return -grad * (is_log != 0 ? exp(target) : target);
}

static inline real real_divergence_target_backward(real grad, real x, real target, real is_log)
{
    real of_plain = target == 0 ? 0 : log(target) + 1 - x;
    return grad * (is_log != 0 ? exp(target) * (target + 1 - x) : of_plain);
}

/* A class with no weight may have a log-probability of minus infinity. */
static inline real real_weighted_surprise(real weight, real log_probability)
{
    return weight == 0 ? 0 : -weight * log_probability;
}

static inline real real_entropy_backward(real grad, real log_probability, real weight,
                                         real row_weight)
{
    return grad * (exp(log_probability) * row_weight - weight);
}
