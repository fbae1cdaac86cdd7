/* The indices of the results of qr. */
#pragma once

enum { BSV_QR_Q, BSV_QR_R };
