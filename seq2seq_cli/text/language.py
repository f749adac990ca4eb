"""Which languages a corpus is in, and how to decline in them."""

from collections import Counter
from collections.abc import Sequence

from seq2seq_cli.text.samples import evenly

_PASSAGES, _PASSAGE_CHARACTERS = 20, 300
_FEWEST_ASCII_CHARACTERS = 60  # less says too little, and is most often English
_KIN = {"yue": "zh", "wuu": "zh", "nb": "no", "nn": "no", "ms": "id", "arz": "ar", "ary": "ar"}

FALLBACKS = {
    "ar": "عذرًا، لا أعرف الإجابة عن ذلك. هل يمكنك صياغة السؤال بطريقة أخرى؟",
    "bn": "দুঃখিত, এর উত্তর আমার জানা নেই। অন্যভাবে জিজ্ঞেস করবেন কি?",
    "cs": "Omlouvám se, na to neznám odpověď. Můžete se zeptat jinak?",
    "da": "Beklager, det kender jeg ikke svaret på. Kan du spørge på en anden måde?",
    "de": "Darauf habe ich leider keine Antwort. Können Sie es anders formulieren?",
    "el": "Λυπάμαι, δεν γνωρίζω την απάντηση. Μπορείτε να το διατυπώσετε αλλιώς;",
    "en": "Sorry, I don't have an answer to that. Could you put it another way?",
    "es": "Lo siento, no tengo respuesta para eso. ¿Puede preguntarlo de otra forma?",
    "fa": "متأسفم، پاسخ این را نمی‌دانم. می‌توانید طور دیگری بپرسید؟",
    "fi": "Valitettavasti en osaa vastata tuohon. Voisitko kysyä toisin?",
    "fr": "Désolé, je n'ai pas de réponse à cela. Pouvez-vous reformuler ?",
    "he": "מצטער, אין לי תשובה לזה. אפשר לנסח אחרת?",
    "hi": "क्षमा करें, मेरे पास इसका उत्तर नहीं है। क्या आप दूसरे शब्दों में पूछ सकते हैं?",
    "hu": "Sajnos erre nem tudom a választ. Meg tudná fogalmazni másképp?",
    "id": "Maaf, saya tidak punya jawabannya. Bisakah Anda bertanya dengan cara lain?",
    "it": "Mi dispiace, non ho una risposta. Può riformulare la domanda?",
    "ja": "申し訳ありません、その質問にはお答えできません。別の言い方でお尋ねください。",
    "ko": "죄송합니다. 그 질문에는 답을 드릴 수 없습니다. 다르게 질문해 주시겠어요?",
    "nl": "Sorry, daar heb ik geen antwoord op. Kunt u het anders vragen?",
    "no": "Beklager, det har jeg ikke svar på. Kan du spørre på en annen måte?",
    "pl": "Niestety nie znam odpowiedzi. Czy można zadać pytanie inaczej?",
    "pt": "Desculpe, não tenho resposta para isso. Pode perguntar de outra forma?",
    "ro": "Îmi pare rău, nu am un răspuns. Puteți reformula întrebarea?",
    "ru": "К сожалению, у меня нет ответа. Попробуйте спросить иначе.",
    "sv": "Tyvärr har jag inget svar på det. Kan du fråga på ett annat sätt?",
    "th": "ขออภัย ไม่มีคำตอบสำหรับคำถามนี้ ลองถามด้วยวิธีอื่นได้ไหม",
    "tr": "Üzgünüm, buna bir yanıtım yok. Başka türlü sorabilir misiniz?",
    "uk": "На жаль, я не маю відповіді. Спробуйте запитати інакше.",
    "vi": "Xin lỗi, tôi chưa có câu trả lời. Bạn có thể hỏi theo cách khác không?",
    "zh": "抱歉，这个问题我还不会回答。可以换个问法吗？",
}


def languages(texts: Sequence[str]) -> Counter[str]:
    """By ISO 639 code, how many passages of `texts` are in each language."""
    sample = " ".join(text[:_PASSAGE_CHARACTERS] for text in texts[evenly(len(texts), 400)])
    if sample.isascii() and len(sample) < _FEWEST_ASCII_CHARACTERS:
        return Counter(["en"])
    import py3langid

    count = max(1, min(_PASSAGES, len(sample.encode()) // _PASSAGE_CHARACTERS))
    passages = (
        sample[at * len(sample) // count : (at + 1) * len(sample) // count] for at in range(count)
    )
    codes = (py3langid.classify(passage.lower())[0] for passage in passages)
    return Counter(_KIN.get(code, code) for code in codes)
